/* Feeds, and turning librdkafka's messages into batches. A partition is only ever started and
 * stopped: with batch reads, pausing and seeking skip or repeat records in 2.0.2. */
#include <assert.h>
#include <inttypes.h>

#include "base/memory.h"
#include "stream/kafka/inbox.h"

enum { LOOK_UP_MS = 200, GRACE_MS = 25 };

typedef struct kafka_feed kafka_feed;

typedef struct kafka_topic {
    struct kafka_topic *next;
    rd_kafka_topic_t *handle;
    /* 0 while unknown. */
    int32_t partitions;
    /* By partition; NULL where there is none. */
    kafka_feed **feeds;
    int32_t feed_slots;
} kafka_topic;

typedef struct {
    weir_consumer base;
    weir_kafka *kafka;
    weir_kafka_inbox inbox;
    kafka_topic *topics;
    size_t feed_count;
    /* Feeds in state FEED_MISSING. */
    size_t missing_count;
    weir_header *headers;
    size_t header_capacity;
    weir_record records[WEIR_KAFKA_INBOX_SIZE];
} kafka_consumer;

typedef enum {
    /* Has given nothing yet, so an error may be meant for an earlier feed of the partition. */
    FEED_NEW,
    FEED_RUNNING,
    /* Its partition does not exist, which the next read will tell. */
    FEED_MISSING,
    FEED_FAILED,
} feed_state;

struct kafka_feed {
    weir_feed base;
    kafka_consumer *consumer;
    kafka_topic *topic;
    int32_t partition;
    void *owner;
    int64_t offset;
    feed_state state;
    bool fetching;
};

static const char *name_of(const kafka_topic *topic)
{
    return rd_kafka_topic_name(topic->handle);
}

static kafka_topic *use_topic(kafka_consumer *consumer, const char *name, weir_error *err)
{
    for (kafka_topic *topic = consumer->topics; topic; topic = topic->next)
        if (strcmp(name_of(topic), name) == 0)
            return topic;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(consumer->inbox.handle, name, NULL);
    if (!handle) {
        weir_kafka_fail(consumer->kafka, err, rd_kafka_last_error(), NULL, "use topic %s", name);
        return NULL;
    }
    kafka_topic *topic = weir_alloc(1, sizeof *topic);
    *topic = (kafka_topic){.next = consumer->topics, .handle = handle};
    consumer->topics = topic;
    return topic;
}

/* librdkafka takes a second to look up a new topic and minutes to notice a new partition, and may
 * never tell of one that is missing. */
static bool may_exist(kafka_consumer *consumer, kafka_topic *topic, int32_t partition)
{
    if (partition < topic->partitions)
        return true;
    /* Not awaited, as the answer may queue behind a fetch. The handle learns from it anyway. */
    const rd_kafka_metadata_t *metadata;
    if (!rd_kafka_metadata(consumer->inbox.handle, 0, topic->handle, &metadata, 0))
        rd_kafka_metadata_destroy(metadata);
    weir_kafka_attempt attempt = weir_kafka_attempt_start(consumer->kafka, LOOK_UP_MS);
    weir_kafka_layout layout;
    weir_error err;
    if (!weir_kafka_describe(&attempt, consumer->kafka->admin, name_of(topic), partition + 1,
                             GRACE_MS, &layout, &err))
        return err.kind != WEIR_ERROR_NOT_FOUND;
    topic->partitions = layout.partitions;
    return true;
}

static void start_fetching(kafka_feed *feed)
{
    /* It fails only for a negative partition or offset. */
    feed->fetching = rd_kafka_consume_start_queue(feed->topic->handle, feed->partition,
                                                  feed->offset, feed->consumer->inbox.queue) == 0;
    assert(feed->fetching);
}

static void stop_fetching(kafka_feed *feed)
{
    if (feed->fetching)
        rd_kafka_consume_stop(feed->topic->handle, feed->partition);
    feed->fetching = false;
    weir_kafka_inbox_forget(&feed->consumer->inbox, feed->topic->handle, feed->partition);
}

static weir_feed *start_feed(weir_consumer *base, const char *name, int32_t partition,
                             int64_t offset, void *owner, weir_error *err)
{
    kafka_consumer *consumer = (kafka_consumer *)base;
    kafka_topic *topic = use_topic(consumer, name, err);
    if (!topic)
        return NULL;
    if (partition >= topic->feed_slots)
        topic->feeds = weir_resize(topic->feeds, (size_t)partition + 1, sizeof(kafka_feed *));
    while (topic->feed_slots <= partition)
        topic->feeds[topic->feed_slots++] = NULL;
    assert(!topic->feeds[partition]);
    kafka_feed *feed = weir_alloc(1, sizeof *feed);
    *feed =
        (kafka_feed){{base->driver}, consumer, topic, partition, owner, offset, FEED_NEW, false};
    topic->feeds[partition] = feed;
    consumer->feed_count++;
    if (may_exist(consumer, topic, partition)) {
        start_fetching(feed);
    } else {
        feed->state = FEED_MISSING;
        consumer->missing_count++;
        weir_bell_ring(base->bell);
    }
    return &feed->base;
}

static void stop_feed(weir_feed *base)
{
    kafka_feed *feed = (kafka_feed *)base;
    kafka_consumer *consumer = feed->consumer;
    stop_fetching(feed);
    feed->topic->feeds[feed->partition] = NULL;
    consumer->missing_count -= feed->state == FEED_MISSING;
    free(feed);
    /* Reads drop what is still queued for it, but now none may come. */
    if (--consumer->feed_count == 0)
        while (weir_kafka_inbox_fill(&consumer->inbox))
            continue;
}

static kafka_feed *feed_of(const kafka_consumer *consumer, const rd_kafka_message_t *message)
{
    const kafka_topic *topic = consumer->topics;
    while (topic && topic->handle != message->rkt)
        topic = topic->next;
    if (!topic || message->partition < 0 || message->partition >= topic->feed_slots)
        return NULL;
    kafka_feed *feed = topic->feeds[message->partition];
    return feed && feed->fetching ? feed : NULL;
}

/* `err` is set. */
static bool fail_feed(kafka_feed *feed, weir_batch *batch, const weir_error *err)
{
    stop_fetching(feed);
    feed->state = FEED_FAILED;
    if (err->kind == WEIR_ERROR_NOT_FOUND)
        feed->topic->partitions = 0;
    batch->owner = feed->owner;
    return false;
}

static bool tell_missing(kafka_consumer *consumer, weir_batch *batch, weir_error *err)
{
    for (kafka_topic *topic = consumer->topics; topic; topic = topic->next) {
        for (int32_t i = 0; i < topic->feed_slots; i++) {
            if (topic->feeds[i] && topic->feeds[i]->state == FEED_MISSING) {
                consumer->missing_count--;
                weir_error_no_partition(err, name_of(topic), i);
                return fail_feed(topic->feeds[i], batch, err);
            }
        }
    }
    return true;
}

/* librdkafka goes on after these, without the records. */
static bool is_unreadable(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
           code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || code == RD_KAFKA_RESP_ERR__UNDERFLOW ||
           code == RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE || code == RD_KAFKA_RESP_ERR_INVALID_MSG;
}

/* False if the feed cannot go on. */
static bool judge_error(kafka_feed *feed, rd_kafka_resp_err_t code, const char *detail,
                        weir_error *err)
{
    /* RD_KAFKA_RESP_ERR__LOG_TRUNCATION, which 2.0.2 lacks. */
    const int truncation = -139;
    const char *topic = name_of(feed->topic);
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && feed->state == FEED_NEW) {
        stop_fetching(feed);
        start_fetching(feed);
        feed->state = FEED_RUNNING;
        return true;
    }
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || code == truncation)
        return weir_error_no_offset(err, (weir_position){topic, feed->partition, feed->offset});
    /* A fetch that held only batches emptied by compaction; brokers send a large record whole. */
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return true;
    weir_kafka_fail(feed->consumer->kafka, err, code, detail,
                    "read partition %" PRId32 " of topic %s at offset %" PRId64, feed->partition,
                    topic, feed->offset);
    if (err->kind == WEIR_ERROR_NOT_FOUND)
        return weir_error_no_partition(err, topic, feed->partition);
    if (is_unreadable(code))
        err->kind = WEIR_ERROR_FATAL;
    if (err->kind != WEIR_ERROR_UNAVAILABLE)
        return false;
    weir_kafka_suspect(feed->consumer->kafka->watch, err->message);
    return true;
}

/* Adds the message's headers to the batch's, after the `used` that are there. */
static rd_kafka_resp_err_t take_headers(kafka_consumer *consumer, const rd_kafka_message_t *message,
                                        size_t used, size_t *count)
{
    rd_kafka_headers_t *headers;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &headers);
    *count = code ? 0 : rd_kafka_header_cnt(headers);
    if (code)
        return code == RD_KAFKA_RESP_ERR__NOENT ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
    consumer->headers = weir_reserve(consumer->headers, &consumer->header_capacity, used + *count,
                                     sizeof *consumer->headers);
    for (size_t i = 0; i < *count; i++) {
        weir_header *header = &consumer->headers[used + i];
        rd_kafka_header_get_all(headers, i, &header->name, &header->value.data,
                                &header->value.size);
    }
    return code;
}

/* Takes the feed's records up to the first other message, and its end if that comes next. */
static void take_run(kafka_feed *feed, weir_batch *batch)
{
    kafka_consumer *consumer = feed->consumer;
    weir_kafka_inbox *inbox = &consumer->inbox;
    const char *topic = name_of(feed->topic);
    size_t count = 0;
    size_t header_total = 0;
    for (; inbox->next < inbox->count && !batch->at_end; inbox->next++) {
        const rd_kafka_message_t *message = inbox->messages[inbox->next];
        if (message->rkt != feed->topic->handle || message->partition != feed->partition)
            break;
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            feed->offset = WEIR_MAX(feed->offset, message->offset);
            batch->at_end = true;
            continue;
        }
        size_t header_count;
        if (message->err || take_headers(consumer, message, header_total, &header_count))
            break;
        /* Whatever librdkafka does, no record is given twice. */
        if (message->offset < feed->offset)
            continue;
        consumer->records[count++] = (weir_record){
            .key = {message->key, message->key_len},
            .value = {message->payload, message->len},
            .header_count = header_count,
            .time_ms = rd_kafka_message_timestamp(message, NULL),
            .topic = topic,
            .partition = feed->partition,
            .offset = message->offset,
        };
        header_total += header_count;
        feed->offset = message->offset + 1;
    }
    /* Only now, as the headers may have moved. */
    for (size_t i = 0, used = 0; used < header_total; used += consumer->records[i++].header_count)
        consumer->records[i].headers = consumer->headers + used;
    feed->state = FEED_RUNNING;
    batch->owner = feed->owner;
    batch->records = consumer->records;
    batch->count = count;
    batch->next_offset = feed->offset;
}

static rd_kafka_resp_err_t trouble_of(kafka_consumer *consumer, const rd_kafka_message_t *message)
{
    size_t count;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    return message->err ? message->err : take_headers(consumer, message, 0, &count);
}

static bool read_batch(weir_consumer *base, weir_batch *batch, weir_error *err)
{
    kafka_consumer *consumer = (kafka_consumer *)base;
    weir_kafka_inbox *inbox = &consumer->inbox;
    if (consumer->missing_count)
        return tell_missing(consumer, batch, err);
    while (inbox->next < inbox->count || weir_kafka_inbox_fill(inbox)) {
        const rd_kafka_message_t *message = inbox->messages[inbox->next];
        kafka_feed *feed = feed_of(consumer, message);
        rd_kafka_resp_err_t code = trouble_of(consumer, message);
        if (feed && !code) {
            take_run(feed, batch);
            return true;
        }
        inbox->next++;
        if (feed && !judge_error(feed, code, rd_kafka_message_errstr(message), err))
            return fail_feed(feed, batch, err);
    }
    return true;
}

static void free_consumer(weir_consumer *base)
{
    kafka_consumer *consumer = (kafka_consumer *)base;
    for (kafka_topic *topic = consumer->topics, *next; topic; topic = next) {
        next = topic->next;
        for (int32_t i = 0; i < topic->feed_slots; i++)
            if (topic->feeds[i])
                stop_feed(&topic->feeds[i]->base);
        rd_kafka_topic_destroy(topic->handle);
        free(topic->feeds);
        free(topic);
    }
    weir_kafka_inbox_close(&consumer->inbox);
    free(consumer->headers);
    free(consumer);
}

weir_consumer *weir_kafka_consumer_new(weir_cluster *cluster, const weir_consumer_options *options,
                                       weir_error *err)
{
    static const weir_consumer_driver driver = {start_feed, stop_feed, read_batch, free_consumer};
    kafka_consumer *consumer = weir_alloc(1, sizeof *consumer);
    consumer->base = (weir_consumer){&driver, cluster->cancel, options->bell};
    consumer->kafka = (weir_kafka *)cluster;
    if (weir_kafka_inbox_open(&consumer->inbox, consumer->kafka, options, err))
        return &consumer->base;
    free_consumer(&consumer->base);
    return NULL;
}
