/* The transactional producer, and the fence. */
#include "base/clock.h"
#include "base/memory.h"
#include "kafka/quota.h"
#include "kafka/rdkafka/client.h"
#include "kafka/rdkafka/record_group.h"

enum {
    END_TXN_KEY = 26,
    /* librdkafka's own memory for a record, and for each header. */
    RECORD_COST = 288,
    HEADER_COST = 96,
    /* Writes between two looks at delivery reports. */
    POLL_EVERY = 1024,
    /* A topic's first records in a transaction are not grouped. So a light load is sent without
     * waiting for the commit, and its partitions join the transaction meanwhile. */
    UNGROUPED_RECORDS = 256,
    GRACE_MS = 1000,
    REFRESH_MS = 500,
    DIAGNOSIS_MS = 300,
    FENCE_TIMEOUT_MS = 10000,
    QUICK_INIT_MS = 3,
    SLOW_INIT_MS = 25,
    /* A commit that is resumed before librdkafka's thread has taken it up fails, so not short. */
    COMMIT_SLICE_MS = 1000,
    /* After this many refusals in a row, it waits for an answer after every few records. After one
     * more, it waits after each. */
    REFUSALS_TO_SEARCH = 2,
    SEARCH_STRIDE = 32,
    /* Refusals are forgotten after this many commits. */
    COMMITS_TO_FORGET = 100,
};

typedef struct kafka_writer kafka_writer;

/* Of records, as librdkafka measures a batch: by keys and values. */
typedef struct {
    size_t count;
    size_t bytes;
} amount;

typedef struct {
    int64_t reached;
    amount undelivered;
    bool failed;
} lane;

typedef struct {
    weir_producer base;
    weir_kafka *kafka;
    rd_kafka_t *handle;
    int32_t timeout_ms;
    size_t memory_bytes;
    size_t used_bytes;
    size_t write_count;
    /* Either of these makes librdkafka send a batch unasked. */
    amount full_batch;
    bool in_transaction;
    int64_t began_ms;
    kafka_writer *writers;
    const char *compressed_topic;
    /* The failed delivery that says most. */
    weir_error failure;
    weir_refusals *refusals;
    bool refused;
    /* It waits for the broker's answer after every so many writes; 0 for only at a commit. */
    size_t confirm_every;
    size_t commit_count;
    /* Counted on librdkafka's threads. */
    atomic_int end_requests;
} kafka_producer;

struct kafka_writer {
    weir_topic_writer base;
    kafka_writer *next;
    kafka_producer *producer;
    rd_kafka_topic_t *topic;
    int32_t partitions;
    /* One for each partition. */
    lane *lanes;
    /* In the open transaction. */
    size_t write_count;
    /* Its records count as undelivered already. */
    weir_record_group group;
};

/* Gives an error the kind that producer.h promises. */
static bool retire(weir_error *err)
{
    if (err->kind == WEIR_ERROR_UNAVAILABLE || err->kind == WEIR_ERROR_GAP)
        err->kind = WEIR_ERROR_RETIRED;
    return false;
}

/* Takes `error`. */
static bool fail_with(const weir_kafka *kafka, rd_kafka_error_t *error, const char *activity,
                      weir_error *err)
{
    weir_kafka_fail(kafka, err, rd_kafka_error_code(error), rd_kafka_error_string(error), "%s",
                    activity);
    rd_kafka_error_destroy(error);
    return false;
}

/* Makes a broker's refusal of a record an error to retry, unless the record at fault is known. */
static void note_refusal(kafka_producer *producer, rd_kafka_resp_err_t code, weir_error *err)
{
    bool refusal = code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
                   code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
                   code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
                   code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
    if (!refusal || !producer->refusals || producer->confirm_every == 1)
        return;
    producer->refusals->count += !producer->refused;
    producer->refused = true;
    err->kind = WEIR_ERROR_RETIRED;
}

/* As fail_with, for the error of a transaction, which may stem from a refused record. */
static void fail_inside(kafka_producer *producer, rd_kafka_error_t *error, const char *activity,
                        weir_error *err)
{
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    fail_with(producer->kafka, error, activity, err);
    note_refusal(producer, code, err);
}

/* Looks for a partition that has not taken its records, and has lost replicas. librdkafka retries
 * such a write until it times out, and never tells why the broker refused it. */
static bool find_sick_partition(const kafka_producer *producer, weir_error *why)
{
    bool found = false;
    for (const kafka_writer *writer = producer->writers; writer && !found; writer = writer->next) {
        const rd_kafka_metadata_t *metadata;
        if (rd_kafka_metadata(producer->handle, 0, writer->topic, &metadata, DIAGNOSIS_MS))
            return false;
        for (int i = 0; !found && metadata->topic_cnt && i < metadata->topics->partition_cnt; i++) {
            const rd_kafka_metadata_partition_t *part = &metadata->topics->partitions[i];
            const lane *own = part->id < writer->partitions ? &writer->lanes[part->id] : NULL;
            found = own && (own->failed || own->undelivered.count) &&
                    (part->leader < 0 || part->isr_cnt < part->replica_cnt);
            if (found)
                weir_error_set(
                    why, WEIR_ERROR_UNAVAILABLE,
                    "partition %d of topic %s has %s, and %d of its %d replicas in sync; "
                    "a write needs a leader and min.insync.replicas",
                    part->id, metadata->topics->topic, part->leader < 0 ? "no leader" : "a leader",
                    part->isr_cnt, part->replica_cnt);
        }
        rd_kafka_metadata_destroy(metadata);
    }
    return found;
}

/* Adds the likely cause to the error of a transaction that has run out of time. */
static void explain_delay(const kafka_producer *producer, weir_error *err)
{
    weir_error why;
    weir_error before = *err;
    if (err->kind == WEIR_ERROR_RETIRED &&
        weir_now_ms() - producer->began_ms > producer->timeout_ms / 2 &&
        (find_sick_partition(producer, &why) ||
         weir_quota_explain(&producer->kafka->base, WEIR_WRITES, &why)))
        weir_error_set(err, before.kind, "%s (%s)", before.message, why.message);
}

/* A delivery that failed for good is a better account than what followed from it. */
static bool fail_transaction(kafka_producer *producer, weir_error *err)
{
    rd_kafka_poll(producer->handle, 0);
    if (producer->failure.kind && producer->failure.kind != WEIR_ERROR_UNAVAILABLE)
        *err = producer->failure;
    retire(err);
    explain_delay(producer, err);
    return false;
}

static void note_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *health)
{
    (void)handle;
    (void)health;
    kafka_writer *writer = rd_kafka_topic_opaque(message->rkt);
    kafka_producer *producer = writer->producer;
    producer->used_bytes -= (uintptr_t)message->_private;
    lane *own = &writer->lanes[message->partition];
    own->failed |= message->err != RD_KAFKA_RESP_ERR_NO_ERROR;
    own->undelivered.count--;
    own->undelivered.bytes -= message->key_len + message->len;
    /* After a retry the offset may be negative or too low, but never too high. */
    if (!message->err) {
        own->reached = WEIR_MAX(own->reached, message->offset + 1);
    } else if (!producer->failure.kind || producer->failure.kind == WEIR_ERROR_UNAVAILABLE) {
        weir_kafka_fail(producer->kafka, &producer->failure, message->err, NULL,
                        "write to topic %s", rd_kafka_topic_name(message->rkt));
        note_refusal(producer, message->err, &producer->failure);
    }
}

static bool learn_partitions(kafka_writer *writer, int32_t least, weir_error *err)
{
    kafka_producer *producer = writer->producer;
    weir_kafka_attempt attempt = weir_kafka_attempt_start(producer->kafka, WEIR_KAFKA_PATIENCE_MS);
    weir_kafka_layout layout;
    if (!weir_kafka_describe(&attempt, producer->handle, rd_kafka_topic_name(writer->topic), least,
                             GRACE_MS, &layout, err))
        return retire(err);
    writer->lanes = weir_resize(writer->lanes, (size_t)layout.partitions, sizeof *writer->lanes);
    while (writer->partitions < layout.partitions)
        writer->lanes[writer->partitions++] = (lane){0};
    return true;
}

static weir_topic_writer *get_writer(weir_producer *base, const char *name, weir_error *err)
{
    kafka_producer *producer = (kafka_producer *)base;
    for (kafka_writer *writer = producer->writers; writer; writer = writer->next)
        if (strcmp(rd_kafka_topic_name(writer->topic), name) == 0)
            return &writer->base;
    kafka_writer *writer = weir_alloc(1, sizeof *writer);
    *writer =
        (kafka_writer){.base = {base->driver}, .next = producer->writers, .producer = producer};
    rd_kafka_topic_conf_t *conf = rd_kafka_default_topic_conf_dup(producer->handle);
    rd_kafka_topic_conf_set_opaque(conf, writer);
    /* Every build of librdkafka has lz4. */
    if (producer->compressed_topic && strcmp(name, producer->compressed_topic) == 0)
        rd_kafka_topic_conf_set(conf, "compression.codec", "lz4", NULL, 0);
    writer->topic = rd_kafka_topic_new(producer->handle, name, conf);
    if (!writer->topic) {
        free(writer);
        weir_kafka_fail(producer->kafka, err, rd_kafka_last_error(), NULL, "use topic %s", name);
        return NULL;
    }
    producer->writers = writer;
    return learn_partitions(writer, 1, err) ? &writer->base : NULL;
}

static bool has_full_batch(const kafka_producer *producer)
{
    for (const kafka_writer *writer = producer->writers; writer; writer = writer->next)
        for (const lane *at = writer->lanes; at < writer->lanes + writer->partitions; at++)
            if (at->undelivered.count >= producer->full_batch.count ||
                at->undelivered.bytes > producer->full_batch.bytes)
                return true;
    return false;
}

static bool was_produced(const kafka_writer *writer, rd_kafka_resp_err_t code, weir_error *err)
{
    return !code || weir_kafka_fail(writer->producer->kafka, err, code, NULL, "write to topic %s",
                                    rd_kafka_topic_name(writer->topic));
}

/* Until at most `used_bytes` wait for delivery.
 *
 * librdkafka keeps one batch of a partition in flight, and its thread spins while another is due. A
 * flush makes all due. So it waits until the full batches have gone by themselves, and once begun,
 * goes on until nothing is in flight. */
static bool drain_to(kafka_producer *producer, size_t used_bytes, weir_error *err)
{
    for (kafka_writer *writer = producer->writers; writer; writer = writer->next)
        if (!was_produced(writer, weir_record_group_produce(&writer->group, writer->topic), err))
            return false;
    weir_kafka_attempt attempt = weir_kafka_attempt_start(producer->kafka, producer->timeout_ms);
    int64_t pause_ms = REFRESH_MS;
    int64_t refresh_ms = weir_now_ms() + pause_ms;
    for (;;) {
        if (has_full_batch(producer)) {
            rd_kafka_poll(producer->handle, WEIR_KAFKA_SLICE_MS);
        } else {
            rd_kafka_flush(producer->handle, WEIR_KAFKA_SLICE_MS);
            used_bytes = 0;
        }
        if (producer->failure.kind) {
            *err = producer->failure;
            return false;
        }
        if (producer->used_bytes <= used_bytes)
            return true;
        weir_error_set(err, WEIR_ERROR_UNAVAILABLE, "records are not delivered in time");
        if (!weir_kafka_again(&attempt, RD_KAFKA_RESP_ERR__IN_PROGRESS, err))
            return false;
        if (weir_now_ms() < refresh_ms)
            continue;
        /* Otherwise librdkafka tries without end to add a deleted topic to the transaction. */
        for (kafka_writer *writer = producer->writers; writer; writer = writer->next)
            weir_kafka_refresh(producer->handle, writer->topic);
        /* Ever more rarely, as a slow broker serves these in turn with the records. */
        pause_ms *= 2;
        refresh_ms = weir_now_ms() + pause_ms;
    }
}

/* When librdkafka has failed a transaction, records get only "purged" or "wrong state". A call to
 * begin cannot succeed inside a transaction, and tells the cause. */
static bool fail_write(kafka_producer *producer, weir_error *err)
{
    rd_kafka_error_t *error =
        err->kind == WEIR_ERROR_UNAVAILABLE ? rd_kafka_begin_transaction(producer->handle) : NULL;
    if (error && (rd_kafka_error_is_fatal(error) || rd_kafka_error_txn_requires_abort(error)))
        fail_inside(producer, error, "write", err);
    else
        rd_kafka_error_destroy(error);
    return fail_transaction(producer, err);
}

/* The bytes count twice, as the request holds a copy until it is answered. */
static size_t cost_of(const weir_record *record)
{
    size_t cost = RECORD_COST + 2 * (record->key.size + record->value.size);
    for (size_t i = 0; i < record->header_count; i++)
        cost += HEADER_COST + 2 * (strlen(record->headers[i].name) + record->headers[i].value.size);
    return cost;
}

static bool begin(kafka_producer *producer, weir_error *err)
{
    rd_kafka_error_t *error = rd_kafka_begin_transaction(producer->handle);
    producer->in_transaction = !error;
    producer->began_ms = weir_now_ms();
    return !error || fail_with(producer->kafka, error, "begin a transaction", err) || retire(err);
}

static rd_kafka_resp_err_t produce(kafka_writer *writer, int32_t partition,
                                   const weir_record *record, size_t cost)
{
    void *opaque = (void *)cost; // NOLINT(performance-no-int-to-ptr): never followed
    if (++writer->write_count > UNGROUPED_RECORDS && weir_record_group_takes(record))
        return weir_record_group_add(&writer->group, writer->topic, partition, record, opaque);
    rd_kafka_resp_err_t code = weir_record_group_produce(&writer->group, writer->topic);
    return code ? code
                : weir_kafka_produce(writer->producer->handle, writer->topic, partition, record,
                                     opaque);
}

static bool write_record(weir_topic_writer *base, int32_t partition, const weir_record *record,
                         weir_error *err)
{
    kafka_writer *writer = (kafka_writer *)base;
    kafka_producer *producer = writer->producer;
    if (partition >= writer->partitions && !learn_partitions(writer, partition + 1, err))
        return false;
    if (!producer->in_transaction && !begin(producer, err))
        return false;
    if (++producer->write_count % POLL_EVERY == 0)
        rd_kafka_poll(producer->handle, 0);
    if (producer->used_bytes > producer->memory_bytes &&
        !drain_to(producer, producer->memory_bytes / 4 * 3, err))
        return fail_write(producer, err);
    size_t cost = cost_of(record);
    /* A refused record does not fail the transaction, so this error must. */
    if (!was_produced(writer, produce(writer, partition, record, cost), err))
        return fail_write(producer, err);
    producer->used_bytes += cost;
    amount *undelivered = &writer->lanes[partition].undelivered;
    undelivered->count++;
    undelivered->bytes += record->key.size + record->value.size;
    return !producer->confirm_every || producer->write_count % producer->confirm_every ||
           drain_to(producer, 0, err) || fail_write(producer, err);
}

static int64_t get_reached(const weir_topic_writer *base, int32_t partition)
{
    const kafka_writer *writer = (const kafka_writer *)base;
    return partition < writer->partitions ? writer->lanes[partition].reached : 0;
}

static bool end_transaction(kafka_producer *producer, weir_error *err)
{
    weir_kafka_attempt attempt = weir_kafka_attempt_start(producer->kafka, producer->timeout_ms);
    for (;;) {
        rd_kafka_error_t *error = rd_kafka_commit_transaction(producer->handle, COMMIT_SLICE_MS);
        if (!error)
            return true;
        bool retriable = rd_kafka_error_is_retriable(error);
        fail_inside(producer, error, "commit", err);
        if (!retriable || !weir_kafka_again(&attempt, RD_KAFKA_RESP_ERR__IN_PROGRESS, err))
            return false;
    }
}

static bool commit(weir_producer *base, weir_error *err)
{
    kafka_producer *producer = (kafka_producer *)base;
    if (!producer->in_transaction)
        return true;
    if (!drain_to(producer, 0, err))
        return fail_write(producer, err);
    producer->end_requests = 0;
    if (!end_transaction(producer, err))
        return fail_transaction(producer, err);
    producer->in_transaction = false;
    for (kafka_writer *writer = producer->writers; writer; writer = writer->next)
        writer->write_count = 0;
    if (++producer->commit_count == COMMITS_TO_FORGET && producer->refusals)
        producer->confirm_every = producer->refusals->count = 0;
    /* The first copy may still arrive, and would end the next transaction (KAFKA-17754). */
    return producer->end_requests <= 1 ||
           weir_error_set(err, WEIR_ERROR_RETIRED, "the request to commit had to be sent again");
}

static void free_producer(weir_producer *base)
{
    kafka_producer *producer = (kafka_producer *)base;
    for (kafka_writer *writer = producer->writers, *next; writer; writer = next) {
        next = writer->next;
        rd_kafka_topic_destroy(writer->topic);
        free(writer->lanes);
        free(writer);
    }
    weir_kafka_close_producer(producer->handle);
    free(producer);
}

static rd_kafka_resp_err_t count_request(rd_kafka_t *handle, int socket, const char *broker,
                                         int32_t broker_id, int16_t key, int16_t version,
                                         int32_t correlation, size_t size, void *producer)
{
    (void)handle, (void)socket, (void)broker, (void)broker_id;
    (void)version, (void)correlation, (void)size;
    if (key == END_TXN_KEY)
        ((kafka_producer *)producer)->end_requests++;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

// NOLINTNEXTLINE(readability-non-const-parameter): librdkafka's signature
static rd_kafka_resp_err_t intercept(rd_kafka_t *handle, const rd_kafka_conf_t *conf,
                                     void *producer, char *reason, size_t reason_size)
{
    (void)conf, (void)reason, (void)reason_size;
    return rd_kafka_interceptor_add_on_request_sent(handle, "weir", count_request, producer);
}

/* Left alone, librdkafka sleeps 500 ms between tries. Each new call makes it try at once. */
bool weir_kafka_init_transactions(weir_kafka *kafka, rd_kafka_t *handle, weir_error *err)
{
    weir_kafka_attempt attempt = weir_kafka_attempt_start(kafka, WEIR_KAFKA_PATIENCE_MS);
    for (int tries = 0;; tries++) {
        rd_kafka_error_t *error =
            rd_kafka_init_transactions(handle, tries < 50 ? QUICK_INIT_MS : SLOW_INIT_MS);
        if (!error)
            return true;
        bool retriable = rd_kafka_error_is_retriable(error);
        fail_with(kafka, error, "initialise a producer", err);
        if (!retriable || !weir_kafka_again(&attempt, RD_KAFKA_RESP_ERR__IN_PROGRESS, err))
            return false;
    }
}

static amount limit_batches(rd_kafka_conf_t *conf, size_t batch_bytes)
{
    if (batch_bytes && batch_bytes < weir_kafka_get_number(conf, "batch.size"))
        weir_kafka_set_number(conf, "batch.size", (int64_t)batch_bytes);
    return (amount){weir_kafka_get_number(conf, "batch.num.messages"),
                    weir_kafka_get_number(conf, "batch.size")};
}

weir_producer *weir_kafka_producer_new(weir_cluster *cluster, const weir_producer_options *options,
                                       weir_error *err)
{
    static const weir_producer_driver driver = {get_writer, write_record, get_reached, commit,
                                                free_producer};
    kafka_producer *producer = weir_alloc(1, sizeof *producer);
    producer->base.driver = &driver;
    producer->kafka = (weir_kafka *)cluster;
    producer->timeout_ms = options->transaction_timeout_ms;
    producer->refusals = options->refusals;
    producer->compressed_topic = options->compressed_topic;
    if (options->refusals && options->refusals->count >= REFUSALS_TO_SEARCH)
        producer->confirm_every =
            options->refusals->count == REFUSALS_TO_SEARCH ? SEARCH_STRIDE : 1;
    /* Below this, librdkafka's own limits are never met. */
    producer->memory_bytes = WEIR_MIN(options->memory_bytes, 1024 * WEIR_MIB);
    rd_kafka_conf_t *conf = weir_kafka_conf(producer->kafka, WEIR_KAFKA_PRODUCER);
    weir_kafka_set(conf, "transactional.id", options->transactional_id);
    weir_kafka_set_number(conf, "transaction.timeout.ms", options->transaction_timeout_ms);
    producer->full_batch = limit_batches(conf, options->batch_bytes);
    rd_kafka_conf_set_dr_msg_cb(conf, note_delivery);
    rd_kafka_conf_interceptor_add_on_new(conf, "weir", intercept, producer);
    producer->handle = weir_kafka_open(producer->kafka, RD_KAFKA_PRODUCER, conf, err);
    if (producer->handle && weir_kafka_init_transactions(producer->kafka, producer->handle, err))
        return &producer->base;
    free_producer(&producer->base);
    return NULL;
}

bool weir_kafka_fence(weir_cluster *cluster, const char *transactional_id, weir_error *err)
{
    /* librdkafka refuses a transaction timeout below the socket's. */
    const char *socket_ms =
        weir_kafka_setting((weir_kafka *)cluster, WEIR_KAFKA_PRODUCER, "socket.timeout.ms");
    int32_t timeout_ms =
        WEIR_MAX(FENCE_TIMEOUT_MS, socket_ms ? (int32_t)strtol(socket_ms, NULL, 10) : 0);
    weir_producer_options options = {transactional_id, .transaction_timeout_ms = timeout_ms};
    weir_producer *producer = weir_kafka_producer_new(cluster, &options, err);
    weir_producer_free(producer);
    return producer || weir_error_wrap(err, "fence %s", transactional_id);
}
