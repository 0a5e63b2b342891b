/* Transactions on the in-memory cluster. */
#include "base/memory.h"
#include "kafka/memory/broker.h"

typedef struct weir_memory_producer memory_producer;

typedef struct memory_writer {
    weir_topic_writer base;
    struct memory_writer *next;
    memory_producer *producer;
    weir_memory_topic *topic;
    int64_t *reached;
    int32_t reached_count;
} memory_writer;

struct weir_memory_producer {
    weir_producer base;
    LIST_ENTRY(weir_memory_producer) link;
    const weir_cluster *cluster;
    weir_memory_broker *broker;
    char *id;
    uint32_t writer;
    bool fenced;
    /* Freed by its user, and kept for its open transaction. */
    bool abandoned;
    memory_writer *writers;
    /* The partitions in the open transaction. */
    weir_memory_partition **partitions;
    size_t partition_count;
    size_t partition_capacity;
    bool written;
};

static void destroy(memory_producer *producer)
{
    for (memory_writer *writer = producer->writers, *next; writer; writer = next) {
        next = writer->next;
        free(writer->reached);
        free(writer);
    }
    free(producer->partitions);
    free(producer->id);
    free(producer);
}

static void end_transaction(memory_producer *producer, bool commit)
{
    for (size_t i = 0; i < producer->partition_count; i++) {
        weir_partition_log_end(&producer->partitions[i]->log, producer->writer, commit);
        weir_memory_publish(producer->partitions[i]);
    }
    producer->partition_count = 0;
}

void weir_memory_fence(weir_memory_broker *broker, const char *transactional_id)
{
    for (memory_producer *each = LIST_FIRST(&broker->producers), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (transactional_id && strcmp(each->id, transactional_id) != 0)
            continue;
        end_transaction(each, false);
        each->fenced = true;
        LIST_REMOVE(each, link);
        if (each->abandoned)
            destroy(each);
    }
}

static bool check_not_fenced(const memory_producer *producer, weir_error *err)
{
    return !producer->fenced ||
           weir_error_set(err, WEIR_ERROR_RETIRED, "producer %s was fenced", producer->id);
}

static weir_topic_writer *get_writer(weir_producer *base, const char *name, weir_error *err)
{
    memory_producer *producer = (memory_producer *)base;
    for (memory_writer *writer = producer->writers; writer; writer = writer->next)
        if (strcmp(writer->topic->name, name) == 0)
            return &writer->base;
    pthread_mutex_lock(&producer->broker->mutex);
    weir_memory_topic *topic = weir_memory_find_topic(producer->broker, name, err);
    pthread_mutex_unlock(&producer->broker->mutex);
    if (!topic)
        return NULL;
    memory_writer *writer = weir_alloc(1, sizeof *writer);
    *writer = (memory_writer){
        .base = {base->driver}, .next = producer->writers, .producer = producer, .topic = topic};
    producer->writers = writer;
    return &writer->base;
}

static bool write_locked(memory_writer *writer, int32_t number, const weir_record *record,
                         weir_error *err)
{
    memory_producer *producer = writer->producer;
    weir_memory_partition *partition = weir_memory_find_partition(writer->topic, number, err);
    if (!partition || !check_not_fenced(producer, err) ||
        !weir_memory_admit(writer->topic, record, err))
        return false;
    if (weir_partition_log_append(&partition->log, record, producer->writer)) {
        producer->partitions =
            weir_reserve(producer->partitions, &producer->partition_capacity,
                         producer->partition_count + 1, sizeof(weir_memory_partition *));
        producer->partitions[producer->partition_count++] = partition;
    }
    if (number >= writer->reached_count) {
        writer->reached =
            weir_resize(writer->reached, (size_t)writer->topic->partition_count, sizeof(int64_t));
        while (writer->reached_count < writer->topic->partition_count)
            writer->reached[writer->reached_count++] = 0;
    }
    writer->reached[number] = partition->log.high;
    producer->written = true;
    return true;
}

/* `weir local` runs this for each output, so its many small calls are inlined. */
__attribute__((flatten)) static bool write_record(weir_topic_writer *base, int32_t partition,
                                                  const weir_record *record, weir_error *err)
{
    memory_writer *writer = (memory_writer *)base;
    pthread_mutex_lock(&writer->producer->broker->mutex);
    bool ok = write_locked(writer, partition, record, err);
    pthread_mutex_unlock(&writer->producer->broker->mutex);
    return ok;
}

static int64_t get_reached(const weir_topic_writer *base, int32_t partition)
{
    const memory_writer *writer = (const memory_writer *)base;
    return partition < writer->reached_count ? writer->reached[partition] : 0;
}

static bool commit(weir_producer *base, weir_error *err)
{
    memory_producer *producer = (memory_producer *)base;
    if (!producer->written)
        return true;
    if (!weir_memory_check_alive(producer->cluster, true, err))
        return false;
    pthread_mutex_lock(&producer->broker->mutex);
    bool ok = check_not_fenced(producer, err);
    if (ok) {
        end_transaction(producer, true);
        producer->written = false;
    }
    pthread_mutex_unlock(&producer->broker->mutex);
    return ok;
}

static void free_producer(weir_producer *base)
{
    memory_producer *producer = (memory_producer *)base;
    weir_memory_broker *broker = producer->broker;
    pthread_mutex_lock(&broker->mutex);
    producer->abandoned = true;
    if (producer->partition_count == 0) {
        if (!producer->fenced)
            LIST_REMOVE(producer, link);
        destroy(producer);
    }
    pthread_mutex_unlock(&broker->mutex);
}

weir_producer *weir_memory_producer_new(weir_cluster *cluster, const weir_producer_options *options,
                                        weir_error *err)
{
    static const weir_producer_driver driver = {get_writer, write_record, get_reached, commit,
                                                free_producer};
    (void)err;
    weir_memory_broker *broker = weir_memory_broker_of(cluster);
    memory_producer *producer = weir_alloc(1, sizeof *producer);
    producer->base.driver = &driver;
    producer->cluster = cluster;
    producer->broker = broker;
    producer->id = weir_copy_text(options->transactional_id);
    pthread_mutex_lock(&broker->mutex);
    weir_memory_fence(broker, producer->id);
    producer->writer = ++broker->last_writer;
    LIST_INSERT_HEAD(&broker->producers, producer, link);
    pthread_mutex_unlock(&broker->mutex);
    return &producer->base;
}
