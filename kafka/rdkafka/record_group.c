#include "kafka/rdkafka/record_group.h"

/* Null stays null. */
static void *keep(weir_record_group *group, weir_bytes bytes)
{
    if (!bytes.data)
        return NULL;
    void *copy = memcpy(group->bytes + group->size, bytes.data, bytes.size);
    group->size += bytes.size;
    return copy;
}

rd_kafka_resp_err_t weir_record_group_add(weir_record_group *group, rd_kafka_topic_t *topic,
                                          int32_t partition, const weir_record *record,
                                          void *opaque)
{
    rd_kafka_message_t *message = &group->messages[group->count++];
    *message = (rd_kafka_message_t){.partition = partition,
                                    .len = record->value.size,
                                    .key_len = record->key.size,
                                    ._private = opaque};
    message->key = keep(group, record->key);
    message->payload = keep(group, record->value);
    bool has_room = group->count < WEIR_GROUP_RECORDS &&
                    group->size + WEIR_GROUP_RECORD_BYTES <= WEIR_GROUP_BYTES;
    return has_room ? RD_KAFKA_RESP_ERR_NO_ERROR : weir_record_group_produce(group, topic);
}

/* Each call takes one partition. With RD_KAFKA_MSG_F_PARTITION, librdkafka would add its
 * "unassigned" partition to the transaction while a topic's metadata has expired. */
rd_kafka_resp_err_t weir_record_group_produce(weir_record_group *group, rd_kafka_topic_t *topic)
{
    rd_kafka_message_t *waiting = group->messages;
    size_t count = group->count;
    group->count = group->size = 0;
    uint8_t left[WEIR_GROUP_RECORDS];
    for (size_t i = 0; i < count; i++)
        left[i] = (uint8_t)i;
    while (count) {
        rd_kafka_message_t taken[WEIR_GROUP_RECORDS];
        int32_t partition = waiting[left[0]].partition;
        size_t kept = 0;
        int size = 0;
        for (size_t i = 0; i < count; i++) {
            if (waiting[left[i]].partition == partition)
                taken[size++] = waiting[left[i]];
            else
                left[kept++] = left[i];
        }
        count = kept;
        rd_kafka_produce_batch(topic, partition, RD_KAFKA_MSG_F_COPY, taken, size);
        for (int i = 0; i < size; i++)
            if (taken[i].err)
                return taken[i].err;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}
