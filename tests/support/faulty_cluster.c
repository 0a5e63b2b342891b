#include "tests/support/faulty_cluster.h"

#include <assert.h>

#include "base/memory.h"
#include "stream/driver.h"

typedef struct {
    weir_cluster base;
    weir_cluster *inner;
    weir_cancel *own_cancel;
    pthread_mutex_t mutex;
    cluster_fault fault;
    size_t calls;
    atomic_bool dead;
} faulty;

/* What becomes of one call. */
typedef struct {
    bool takes_effect;
    /* WEIR_ERROR_NONE leaves the call's own result. */
    weir_error_kind kind;
} verdict;

static weir_error_kind usual_kind(fault_call call)
{
    if (call & (FAULT_SINK | FAULT_WRITE | FAULT_COMMIT))
        return WEIR_ERROR_RETIRED;
    return call == FAULT_READ ? WEIR_ERROR_GAP : WEIR_ERROR_UNAVAILABLE;
}

static verdict judge(faulty *self, fault_call call)
{
    pthread_mutex_lock(&self->mutex);
    cluster_fault fault = self->fault;
    bool dead = self->dead;
    bool strikes = !dead && (!fault.calls || fault.calls & call) && ++self->calls == fault.nth;
    if (strikes && fault.dies)
        self->dead = true;
    pthread_mutex_unlock(&self->mutex);
    if (dead)
        return (verdict){false, self->own_cancel ? WEIR_ERROR_CANCELLED : usual_kind(call)};
    if (strikes && fault.dies)
        faulty_cluster_kill(&self->base);
    if (strikes && fault.intervene)
        fault.intervene(fault.context);
    else if (strikes)
        return (verdict){fault.after_effect, fault.kind ? fault.kind : usual_kind(call)};
    return (verdict){true, WEIR_ERROR_NONE};
}

static bool report(verdict fate, bool ok, weir_error *err)
{
    return fate.kind ? weir_error_set(err, fate.kind, "injected fault") : ok;
}

/* The whole body of a call that only passes its arguments on. */
#define PASS_ON(call, function, ...)  \
    faulty *self = (faulty *)cluster; \
    verdict fate = judge(self, call); \
    return report(fate, fate.takes_effect && function(self->inner, __VA_ARGS__, err), err)

static bool partitions(weir_cluster *cluster, const char *topic, int32_t *count, weir_error *err)
{
    PASS_ON(FAULT_PARTITIONS, weir_cluster_partitions, topic, count);
}

static bool policy(weir_cluster *cluster, const char *topic, weir_topic_policy *found,
                   weir_error *err)
{
    PASS_ON(FAULT_POLICY, weir_cluster_policy, topic, found);
}

static bool bounds(weir_cluster *cluster, const char *topic, int32_t partition, weir_bounds *found,
                   weir_error *err)
{
    PASS_ON(FAULT_BOUNDS, weir_cluster_bounds, topic, partition, found);
}

static bool create_topic(weir_cluster *cluster, const weir_topic_spec *spec, weir_error *err)
{
    PASS_ON(FAULT_CREATE_TOPIC, weir_cluster_create_topic, spec);
}

static bool grow_topic(weir_cluster *cluster, const char *topic, int32_t count, weir_error *err)
{
    PASS_ON(FAULT_GROW_TOPIC, weir_cluster_grow_topic, topic, count);
}

static bool append(weir_cluster *cluster, const char *topic, int32_t partition,
                   const weir_record *records, size_t count, weir_error *err)
{
    PASS_ON(FAULT_APPEND, weir_cluster_append, topic, partition, records, count);
}

static bool fence(weir_cluster *cluster, const char *transactional_id, weir_error *err)
{
    PASS_ON(FAULT_FENCE, weir_cluster_fence, transactional_id);
}

static bool mirror(weir_cluster *cluster, const weir_position *positions, size_t count,
                   weir_error *err)
{
    PASS_ON(FAULT_MIRROR, weir_cluster_mirror, positions, count);
}

static bool purge(weir_cluster *cluster, const weir_position *positions, size_t count,
                  weir_error *err)
{
    PASS_ON(FAULT_PURGE, weir_cluster_purge, positions, count);
}

/* ---- Consumers ---- */

typedef struct faulty_feed faulty_feed;

typedef struct {
    weir_consumer base;
    faulty *cluster;
    weir_consumer *inner;
    faulty_feed *feeds;
} faulty_consumer;

struct faulty_feed {
    weir_feed base;
    faulty_feed *next;
    faulty_consumer *consumer;
    weir_feed *inner;
    void *owner;
};

static weir_feed *start_feed(weir_consumer *base, const char *topic, int32_t partition,
                             int64_t offset, void *owner, weir_error *err)
{
    faulty_consumer *consumer = (faulty_consumer *)base;
    if (!report(judge(consumer->cluster, FAULT_START_FEED), true, err))
        return NULL;
    faulty_feed *feed = weir_alloc(1, sizeof *feed);
    *feed = (faulty_feed){{base->driver}, consumer->feeds, consumer, NULL, owner};
    feed->inner = weir_feed_start(consumer->inner, topic, partition, offset, feed, err);
    if (!feed->inner) {
        free(feed);
        return NULL;
    }
    consumer->feeds = feed;
    return &feed->base;
}

static void stop_feed(weir_feed *base)
{
    faulty_feed *feed = (faulty_feed *)base;
    faulty_feed **link = &feed->consumer->feeds;
    while (*link != feed)
        link = &(*link)->next;
    *link = feed->next;
    weir_feed_stop(feed->inner);
    free(feed);
}

static bool read_batch(weir_consumer *base, weir_batch *batch, weir_error *err)
{
    faulty_consumer *consumer = (faulty_consumer *)base;
    if (consumer->cluster->dead)
        return report(judge(consumer->cluster, FAULT_READ), false, err);
    bool ok = weir_consumer_read(consumer->inner, batch, err);
    faulty_feed *feed = batch->owner;
    if (!feed)
        return ok;
    batch->owner = feed->owner;
    if (!ok || report(judge(consumer->cluster, FAULT_READ), true, err))
        return ok;
    weir_feed_stop(feed->inner);
    feed->inner = NULL;
    *batch = (weir_batch){.owner = feed->owner};
    return false;
}

static void free_consumer(weir_consumer *base)
{
    faulty_consumer *consumer = (faulty_consumer *)base;
    weir_consumer_free(consumer->inner);
    for (faulty_feed *feed = consumer->feeds, *next; feed; feed = next) {
        next = feed->next;
        free(feed);
    }
    free(consumer);
}

static weir_consumer *new_consumer(weir_cluster *cluster, const weir_consumer_options *options,
                                   weir_error *err)
{
    static const weir_consumer_driver driver = {start_feed, stop_feed, read_batch, free_consumer};
    faulty *self = (faulty *)cluster;
    if (!report(judge(self, FAULT_NEW_CONSUMER), true, err))
        return NULL;
    weir_consumer *inner = weir_consumer_new(self->inner, options, err);
    if (!inner)
        return NULL;
    faulty_consumer *consumer = weir_alloc(1, sizeof *consumer);
    *consumer = (faulty_consumer){{&driver, cluster->cancel, options->bell}, self, inner, NULL};
    return &consumer->base;
}

/* ---- Producers ---- */

typedef struct faulty_sink faulty_sink;

typedef struct {
    weir_producer base;
    faulty *cluster;
    weir_producer *inner;
    faulty_sink *sinks;
    bool written;
    bool failed;
} faulty_producer;

struct faulty_sink {
    weir_sink base;
    faulty_sink *next;
    faulty_producer *producer;
    weir_sink *inner;
};

static bool note_result(faulty_producer *producer, bool ok)
{
    assert(!producer->failed && "after an error a producer may only be freed");
    producer->failed = !ok;
    return ok;
}

static weir_sink *get_sink(weir_producer *base, const char *topic, weir_error *err)
{
    faulty_producer *producer = (faulty_producer *)base;
    weir_sink *inner = NULL;
    if (report(judge(producer->cluster, FAULT_SINK), true, err))
        inner = weir_producer_sink(producer->inner, topic, err);
    if (!note_result(producer, inner != NULL))
        return NULL;
    for (faulty_sink *sink = producer->sinks; sink; sink = sink->next)
        if (sink->inner == inner)
            return &sink->base;
    faulty_sink *sink = weir_alloc(1, sizeof *sink);
    *sink = (faulty_sink){{base->driver}, producer->sinks, producer, inner};
    producer->sinks = sink;
    return &sink->base;
}

static bool write_record(weir_sink *base, int32_t partition, const weir_record *record,
                         weir_error *err)
{
    faulty_sink *sink = (faulty_sink *)base;
    verdict fate = judge(sink->producer->cluster, FAULT_WRITE);
    sink->producer->written = true;
    bool ok = fate.takes_effect && weir_sink_write(sink->inner, partition, record, err);
    return note_result(sink->producer, report(fate, ok, err));
}

static int64_t get_reached(const weir_sink *base, int32_t partition)
{
    return weir_sink_reached(((const faulty_sink *)base)->inner, partition);
}

static bool commit(weir_producer *base, weir_error *err)
{
    faulty_producer *producer = (faulty_producer *)base;
    if (!producer->written)
        return note_result(producer, true);
    producer->written = false;
    verdict fate = judge(producer->cluster, FAULT_COMMIT);
    bool ok = fate.takes_effect && weir_producer_commit(producer->inner, err);
    return note_result(producer, report(fate, ok, err));
}

static void free_producer(weir_producer *base)
{
    faulty_producer *producer = (faulty_producer *)base;
    weir_producer_free(producer->inner);
    for (faulty_sink *sink = producer->sinks, *next; sink; sink = next) {
        next = sink->next;
        free(sink);
    }
    free(producer);
}

static weir_producer *new_producer(weir_cluster *cluster, const weir_producer_options *options,
                                   weir_error *err)
{
    static const weir_producer_driver driver = {get_sink, write_record, get_reached, commit,
                                                free_producer};
    faulty *self = (faulty *)cluster;
    verdict fate = judge(self, FAULT_NEW_PRODUCER);
    weir_producer *inner = fate.takes_effect ? weir_producer_new(self->inner, options, err) : NULL;
    if (!report(fate, inner != NULL, err)) {
        weir_producer_free(inner);
        return NULL;
    }
    faulty_producer *producer = weir_alloc(1, sizeof *producer);
    *producer = (faulty_producer){.base = {&driver}, .cluster = self, .inner = inner};
    return &producer->base;
}

/* ---- The cluster ---- */

static void free_cluster(weir_cluster *cluster)
{
    pthread_mutex_destroy(&((faulty *)cluster)->mutex);
    free(cluster);
}

weir_cluster *faulty_cluster_new(weir_cluster *inner, weir_cancel *cancel)
{
    static const weir_cluster_driver driver = {
        partitions, policy, bounds, create_topic, grow_topic,   append,
        fence,      mirror, purge,  new_consumer, new_producer, free_cluster};
    faulty *self = weir_alloc(1, sizeof *self);
    self->base = (weir_cluster){&driver, cancel ? cancel : inner->cancel};
    self->inner = inner;
    self->own_cancel = cancel;
    pthread_mutex_init(&self->mutex, NULL);
    return &self->base;
}

void faulty_cluster_arm(weir_cluster *cluster, cluster_fault fault)
{
    faulty *self = (faulty *)cluster;
    pthread_mutex_lock(&self->mutex);
    self->fault = fault;
    self->calls = 0;
    pthread_mutex_unlock(&self->mutex);
}

void faulty_cluster_kill(weir_cluster *cluster)
{
    faulty *self = (faulty *)cluster;
    self->dead = true;
    if (self->own_cancel)
        weir_cancel_set(self->own_cancel);
}

size_t faulty_cluster_calls(weir_cluster *cluster)
{
    faulty *self = (faulty *)cluster;
    pthread_mutex_lock(&self->mutex);
    size_t calls = self->calls;
    pthread_mutex_unlock(&self->mutex);
    return calls;
}

bool faulty_cluster_fired(weir_cluster *cluster)
{
    faulty *self = (faulty *)cluster;
    pthread_mutex_lock(&self->mutex);
    bool fired = self->fault.nth && self->calls >= self->fault.nth;
    pthread_mutex_unlock(&self->mutex);
    return fired;
}
