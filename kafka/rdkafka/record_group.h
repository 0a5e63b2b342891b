/* Small records of one topic that wait for rd_kafka_produce_batch. That call reads the clock and
 * takes the topic's lock once for many records. It takes neither headers nor timestamps, and gives
 * every record the present time. Threads: one at a time. */
#ifndef WEIR_KAFKA_RDKAFKA_RECORD_GROUP_H
#define WEIR_KAFKA_RDKAFKA_RECORD_GROUP_H
#include <librdkafka/rdkafka.h>

#include "weir.h"

enum { WEIR_GROUP_RECORDS = 64, WEIR_GROUP_BYTES = 16384, WEIR_GROUP_RECORD_BYTES = 900 };

/* A zeroed one is empty. */
typedef struct {
    size_t count;
    size_t size;
    rd_kafka_message_t messages[WEIR_GROUP_RECORDS];
    uint8_t bytes[WEIR_GROUP_BYTES];
} weir_record_group;

/* Whether the record may join a group. */
static inline bool weir_record_group_takes(const weir_record *record)
{
    return !record->time_ms && !record->header_count &&
           record->key.size + record->value.size <= WEIR_GROUP_RECORD_BYTES;
}

/* Copies the record, and hands the group over if it is then full. `opaque` comes back in the
 * record's delivery report. */
rd_kafka_resp_err_t weir_record_group_add(weir_record_group *group, rd_kafka_topic_t *topic,
                                          int32_t partition, const weir_record *record,
                                          void *opaque);
/* Hands the records over in each partition's order, and empties the group. After an error, some are
 * lost. */
rd_kafka_resp_err_t weir_record_group_produce(weir_record_group *group, rd_kafka_topic_t *topic);
#endif
