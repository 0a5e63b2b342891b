/* The oldest pending calls, twice as many as may be in flight, are *admitted*. An admitted call
 * joins the queue of those that are ready, or follows an earlier call of its key. So a thread that
 * ends a call finds the next without sleeping, and the worker takes replies many at a time. */
#include "container/task/async_io.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/random.h"
#include "container/input/backlog.h"

enum {
    /* The pause before a call is tried again doubles from the first to the second. */
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 1000,
    /* With this many threads stuck in calls, beside the concurrency, the service is at fault. */
    STUCK_LIMIT = 64,
};

typedef enum {
    WAITING,
    PERFORMING,
    /* Its thread waits to try it again. */
    PAUSING,
    ENDED,
    /* It timed out, and a copy has taken its place. Its thread frees it, if it ever returns. */
    ORPHANED,
} call_state;

/* The request's bytes follow it. While it is performed, `value` and `error` are that thread's. */
struct weir_call {
    weir_async_call request;
    weir_call *next;
    weir_call *next_ready;
    /* The call of the same step and key that waits for this one. */
    weir_call *follower;
    /* The bucket of its key while it is the key's last admitted call, and the next call there. */
    weir_call **bucket;
    weir_call *next_in_bucket;
    call_state state;
    int32_t failures;
    int64_t deadline_ms;
    weir_buffer value;
    weir_error error;
};

/* A thread that is stuck in a call cannot be ended, so the last of them frees all this. */
struct weir_async_io {
    const weir_task_slot *slot;
    uint32_t concurrency;
    uint32_t most_admitted;
    uint64_t seed;
    weir_bell *bell;
    int32_t timeout_ms;
    bool dead_letters;
    int32_t retries;
    /* A clock that a test moves does not run by itself, so no pause would end. */
    bool pauses;
    atomic_uint *live_threads;

    /* Only the worker uses these, and only it changes the list. */
    size_t pending;
    weir_call *first_unnumbered;
    uint64_t last_number;

    pthread_mutex_t mutex;
    /* For the worker, for threads without a call, and for those that pause before a retry. */
    pthread_cond_t ended;
    pthread_cond_t readied;
    pthread_cond_t closed;
    weir_call *first;
    weir_call *last;
    weir_call *first_unadmitted;
    uint32_t admitted;
    /* There are `most_admitted` of these. */
    weir_call **buckets;
    weir_call *first_ready;
    weir_call *last_ready;
    uint32_t ready;
    uint32_t idle_threads;
    /* A thread has been woken or started, and has yet to look for a call. */
    bool waking;
    /* The worker has found no reply, and may be waiting on its bell. */
    bool rings;
    /* All the threads, and those among them that are stuck in orphaned calls. */
    uint32_t threads;
    uint32_t stuck;
    bool closing;
    bool abandoned;
};

/* A signal handler can be given no argument. */
static _Thread_local struct {
    const weir_task_slot *slot;
    const weir_async_call *call;
} running;

const weir_async_call *weir_running_call(const weir_task_slot **slot)
{
    *slot = running.slot;
    return running.call;
}

weir_async_io *weir_async_io_new(const weir_context *context, const weir_task_slot *slot,
                                 weir_bell *bell)
{
    const weir_config *config = context->config;
    weir_async_io *calls = weir_alloc(1, sizeof *calls);
    *calls = (weir_async_io){.slot = slot,
                             .concurrency = config->max_concurrency,
                             .seed = weir_random(),
                             .bell = bell,
                             .timeout_ms = config->call_timeout_ms,
                             .dead_letters = config->dead_letters,
                             .retries = config->dead_letters ? config->retry_count : 0,
                             .pauses = !context->clock_ms,
                             .live_threads = context->call_threads};
    pthread_mutex_init(&calls->mutex, NULL);
    weir_condition_init(&calls->ended);
    weir_condition_init(&calls->readied);
    weir_condition_init(&calls->closed);
    /* With a concurrency of 1, each record waits for the reply to the one before. */
    calls->most_admitted = calls->concurrency > 1 ? 2 * calls->concurrency : 1;
    calls->buckets = weir_alloc(calls->most_admitted, sizeof(weir_call *));
    return calls;
}

/* The topic's name is copied too, since its reader may be stopped before the reply comes. */
static weir_call *new_call(const weir_async_call *request)
{
    const weir_record *record = &request->record;
    bool has_origin = record->topic && *record->topic && record->offset >= 0;
    const char *topic = has_origin ? record->topic : "";
    size_t topic_size = strlen(topic) + 1;
    weir_call *call = weir_alloc(1, sizeof *call + weir_record_extent(record) + topic_size);
    uint8_t *space = (void *)(call + 1);
    call->request = *request;
    call->request.record = weir_record_copy(record, &space);
    call->request.record.topic = memcpy(space, topic, topic_size);
    if (!has_origin)
        call->request.record.offset = call->request.record.partition = -1;
    return call;
}

static void free_call(weir_call *call)
{
    weir_buffer_free(&call->value);
    free(call);
}

static void free_first(weir_async_io *calls)
{
    weir_call *call = calls->first;
    calls->first = call->next;
    if (calls->first_unnumbered == call)
        calls->first_unnumbered = call->next;
    free_call(call);
}

static void destroy(weir_async_io *calls)
{
    while (calls->first)
        free_first(calls);
    free(calls->buckets);
    pthread_cond_destroy(&calls->ended);
    pthread_cond_destroy(&calls->readied);
    pthread_cond_destroy(&calls->closed);
    pthread_mutex_destroy(&calls->mutex);
    free(calls);
}

void weir_async_io_free(weir_async_io *calls)
{
    if (!calls)
        return;
    pthread_mutex_lock(&calls->mutex);
    calls->closing = true;
    pthread_cond_broadcast(&calls->readied);
    pthread_cond_broadcast(&calls->closed);
    /* The wait keeps the task's next try from overtaking a call of the same key. */
    int64_t deadline_ms = weir_now_ms() + calls->timeout_ms;
    while (calls->threads && weir_condition_wait(&calls->ended, &calls->mutex, deadline_ms))
        continue;
    bool abandoned = calls->abandoned = calls->threads;
    pthread_mutex_unlock(&calls->mutex);
    if (!abandoned)
        destroy(calls);
}

/* ---- The pool's threads. These functions are called with the mutex held. ---- */

static void queue_ready(weir_async_io *calls, weir_call *call)
{
    call->next_ready = NULL;
    *(calls->first_ready ? &calls->last_ready->next_ready : &calls->first_ready) = call;
    calls->last_ready = call;
    calls->ready++;
}

static bool release_follower(weir_async_io *calls, weir_call *call)
{
    weir_call *follower = call->follower;
    if (follower)
        queue_ready(calls, follower);
    call->follower = NULL;
    return follower;
}

/* The worker is woken once there is a reply to take and the threads are running out of calls. */
static void wake_worker(weir_async_io *calls)
{
    if (calls->closing || calls->first->state != ENDED ||
        (calls->ready > calls->concurrency / 2 && !calls->first->error.kind))
        return;
    pthread_cond_signal(&calls->ended);
    if (calls->rings)
        weir_bell_ring(calls->bell);
    calls->rings = false;
}

static void pause_before_retry(weir_async_io *calls, weir_call *call)
{
    int64_t pause_ms = (int64_t)FIRST_PAUSE_MS << WEIR_MIN(call->failures - 1, 16);
    int64_t until_ms = weir_now_ms() + WEIR_MIN(pause_ms, LONGEST_PAUSE_MS);
    call->state = PAUSING;
    while (calls->pauses && !calls->closing &&
           weir_condition_wait(&calls->closed, &calls->mutex, until_ms))
        continue;
    call->state = WAITING;
}

/* Returns false if the call timed out meanwhile, so that another thread has replaced this one. */
static bool perform(weir_async_io *calls, weir_call *call)
{
    call->state = PERFORMING;
    call->deadline_ms = weir_now_ms() + calls->timeout_ms;
    call->error.kind = WEIR_ERROR_NONE;
    weir_buffer_free(&call->value);
    pthread_mutex_unlock(&calls->mutex);
    running.slot = calls->slot;
    running.call = &call->request;
    if (!call->request.skipped)
        call->request.step->perform(call, &call->request.record, call->request.step->context);
    running.call = NULL;
    pthread_mutex_lock(&calls->mutex);
    if (call->state == ORPHANED) {
        free_call(call);
        calls->stuck--;
        return false;
    }
    if (call->error.kind && call->failures++ < calls->retries) {
        pause_before_retry(calls, call);
        queue_ready(calls, call);
        return true;
    }
    call->state = ENDED;
    /* A call that has failed for good holds its key up until the worker has dealt with it. */
    if (!call->error.kind)
        release_follower(calls, call);
    return true;
}

static void *perform_calls(void *argument);

/* Finds one thread for the ready calls, which finds the next. If the cores are busy, threads that
 * end a call get there first, so no more are woken than the rate of calls needs. */
static void wake_thread(weir_async_io *calls)
{
    if (calls->waking || !calls->ready)
        return;
    if (calls->idle_threads) {
        calls->waking = true;
        pthread_cond_signal(&calls->readied);
    } else if (calls->threads - calls->stuck < calls->concurrency) {
        calls->waking = true;
        calls->threads++;
        ++*calls->live_threads;
        pthread_detach(weir_thread_start("weir-call", perform_calls, calls));
    }
}

static void *perform_calls(void *argument)
{
    weir_async_io *calls = argument;
    pthread_mutex_lock(&calls->mutex);
    calls->waking = false;
    while (!calls->closing) {
        weir_call *call = calls->first_ready;
        if (call) {
            calls->first_ready = call->next_ready;
            calls->ready--;
            wake_thread(calls);
        }
        if (calls->first)
            wake_worker(calls);
        if (!call) {
            calls->idle_threads++;
            pthread_cond_wait(&calls->readied, &calls->mutex);
            calls->idle_threads--;
            calls->waking = false;
        } else if (!perform(calls, call)) {
            break;
        }
    }
    bool last = --calls->threads == 0 && calls->abandoned;
    --*calls->live_threads;
    pthread_cond_signal(&calls->ended);
    pthread_mutex_unlock(&calls->mutex);
    if (last)
        destroy(calls);
    return NULL;
}

/* ---- Admitting calls. These functions are called with the mutex held. ---- */

/* Takes the call out of its bucket, and puts the replacement there if there is one. */
static void replace_in_bucket(weir_call *call, weir_call *replacement)
{
    weir_call **link = call->bucket;
    if (!link)
        return;
    while (*link != call)
        link = &(*link)->next_in_bucket;
    *link = replacement ? replacement : call->next_in_bucket;
    if (replacement) {
        replacement->bucket = call->bucket;
        replacement->next_in_bucket = call->next_in_bucket;
    }
    call->bucket = NULL;
}

/* Makes the call the last of its step and key. Returns the one that was, or NULL. */
static weir_call *enter_bucket(weir_async_io *calls, weir_call *call)
{
    weir_bytes key = call->request.record.key;
    if (!key.data)
        return NULL;
    weir_call **bucket = &calls->buckets[weir_hash(key, calls->seed) % calls->most_admitted];
    for (weir_call *other = *bucket; other; other = other->next_in_bucket) {
        if (other->request.step == call->request.step &&
            weir_bytes_equal(other->request.record.key, key)) {
            replace_in_bucket(other, call);
            return other;
        }
    }
    call->bucket = bucket;
    call->next_in_bucket = *bucket;
    *bucket = call;
    return NULL;
}

static void admit_next(weir_async_io *calls)
{
    weir_call *call = calls->first_unadmitted;
    if (!call || calls->admitted == calls->most_admitted)
        return;
    calls->first_unadmitted = call->next;
    calls->admitted++;
    weir_call *earlier = enter_bucket(calls, call);
    if (earlier && (earlier->state != ENDED || earlier->error.kind)) {
        earlier->follower = call;
        return;
    }
    queue_ready(calls, call);
    wake_thread(calls);
}

/* Leaves the oldest call to its thread, and puts a copy in its place: to be tried again, or failed.
 */
static void time_out_first(weir_async_io *calls)
{
    weir_call *orphan = calls->first;
    weir_call *copy = new_call(&orphan->request);
    copy->next = orphan->next;
    copy->failures = orphan->failures;
    copy->follower = orphan->follower;
    replace_in_bucket(orphan, copy);
    orphan->state = ORPHANED;
    calls->stuck++;
    calls->first = copy;
    calls->last = calls->last == orphan ? copy : calls->last;
    calls->first_unnumbered = calls->first_unnumbered == orphan ? copy : calls->first_unnumbered;
    if (calls->stuck > calls->concurrency + STUCK_LIMIT || copy->failures++ >= calls->retries) {
        copy->state = ENDED;
        weir_error_set(&copy->error, WEIR_ERROR_FAILED,
                       "no reply within %d ms; mend the service, or raise task.callback.timeout.ms",
                       calls->timeout_ms);
    } else {
        queue_ready(calls, copy);
    }
    wake_thread(calls);
}

/* ---- The worker ---- */

void weir_async_io_start(weir_async_io *calls, const weir_async_call *request)
{
    weir_call *call = new_call(request);
    calls->pending++;
    calls->last_number = WEIR_MAX(calls->last_number, request->number);
    if (!request->number && !calls->first_unnumbered)
        calls->first_unnumbered = call;
    pthread_mutex_lock(&calls->mutex);
    *(calls->first ? &calls->last->next : &calls->first) = call;
    calls->last = call;
    if (!calls->first_unadmitted)
        calls->first_unadmitted = call;
    admit_next(calls);
    pthread_mutex_unlock(&calls->mutex);
}

bool weir_async_io_next(weir_async_io *calls, int64_t deadline_ms, weir_async_reply *reply)
{
    pthread_mutex_lock(&calls->mutex);
    while (calls->first->state != ENDED) {
        int64_t now_ms = weir_now_ms();
        const weir_call *first = calls->first;
        int64_t overdue_ms =
            first->state == PERFORMING ? first->deadline_ms : now_ms + calls->timeout_ms;
        if (now_ms >= overdue_ms)
            time_out_first(calls);
        else if (now_ms >= deadline_ms)
            break;
        else
            weir_condition_wait(&calls->ended, &calls->mutex, WEIR_MIN(overdue_ms, deadline_ms));
    }
    const weir_call *call = calls->first;
    bool ended = call->state == ENDED;
    pthread_mutex_unlock(&calls->mutex);
    if (ended)
        *reply = (weir_async_reply){&call->request,
                                    {call->value.data, call->value.size},
                                    call->error.kind ? call->error.message : NULL,
                                    calls->dead_letters && call->failures > calls->retries};
    return ended;
}

bool weir_async_io_must_wait(weir_async_io *calls)
{
    pthread_mutex_lock(&calls->mutex);
    const weir_call *first = calls->first;
    bool waits = calls->rings = first && first->state != ENDED &&
                                (first->state != PERFORMING || weir_now_ms() < first->deadline_ms);
    pthread_mutex_unlock(&calls->mutex);
    return waits;
}

void weir_async_io_drop(weir_async_io *calls)
{
    calls->pending--;
    pthread_mutex_lock(&calls->mutex);
    replace_in_bucket(calls->first, NULL);
    if (release_follower(calls, calls->first))
        wake_thread(calls);
    free_first(calls);
    calls->admitted--;
    admit_next(calls);
    pthread_mutex_unlock(&calls->mutex);
}

const weir_async_call *weir_async_io_number_next(weir_async_io *calls)
{
    weir_call *call = calls->first_unnumbered;
    if (!call)
        return NULL;
    calls->first_unnumbered = call->next;
    call->request.number = ++calls->last_number;
    return &call->request;
}

size_t weir_async_io_pending(const weir_async_io *calls)
{
    return calls ? calls->pending : 0;
}

const weir_async_call *weir_async_io_oldest(const weir_async_io *calls)
{
    return &calls->first->request;
}

size_t weir_async_io_room(const weir_async_io *calls)
{
    return calls ? calls->most_admitted - 1 : 0;
}

/* ---- The API's calls from `perform` ---- */

void weir_call_reply(weir_call *call, weir_bytes value)
{
    weir_buffer_free(&call->value);
    if (value.data)
        weir_buffer_append(&call->value, value);
}

void weir_call_fail(weir_call *call, const char *format, ...)
{
    call->error.kind = WEIR_ERROR_FAILED;
    WEIR_FORMAT_INTO(call->error.message, format);
}
