/* Bounds a consumer's queue, by keeping each answer to a fetch unparsed until there is room.
 *
 * librdkafka's own limits serve badly. They count neither keys, headers nor its cost per record;
 * 2.0.2 sleeps for a second on meeting them; and each time they are met, fetching starts over from
 * the first partition, so that under a backlog the others starve. The gate instead makes the
 * broker's thread wait, in an interceptor that runs with no lock held.
 *
 * The queue passes the limit by at most one answer from each broker, and the ration sizes those.
 * Threads: the consumer's reader. */
#ifndef WEIR_STREAM_KAFKA_GATE_H
#define WEIR_STREAM_KAFKA_GATE_H
#include <librdkafka/rdkafka.h>

#include "base/thread.h"
#include "stream/kafka/ration.h"

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t emptied;
    /* NULL lets everything pass. */
    rd_kafka_queue_t *queue;
    size_t limit_bytes;
    /* Of the answers let in since the queue was empty, as they came over the wire. */
    size_t admitted_bytes;
    /* The memory of a record, judged by those last read. This sees through compression. */
    size_t record_cost;
    weir_kafka_ration ration;
    /* The handle's live settings, and the `fetch.max.bytes` in them. */
    rd_kafka_conf_t *conf;
    size_t fetch_bytes;
    /* Answers to metadata requests, which pass here too. Needs no lock. */
    atomic_uint look_ups;
} weir_kafka_gate;

/* The gate outlives the handle that `conf` is for. */
void weir_kafka_gate_init(weir_kafka_gate *gate, size_t limit_bytes, rd_kafka_conf_t *conf);
/* Before the first feed starts. */
void weir_kafka_gate_guard(weir_kafka_gate *gate, rd_kafka_t *handle, rd_kafka_queue_t *queue);
/* Lets everything pass. Before the queue is destroyed. */
void weir_kafka_gate_lift(weir_kafka_gate *gate);
/* After taking `count` messages with `bytes` of keys and values from the queue. */
void weir_kafka_gate_note(weir_kafka_gate *gate, size_t count, size_t bytes, bool emptied);
void weir_kafka_gate_destroy(weir_kafka_gate *gate);
#endif
