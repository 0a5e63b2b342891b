#include "container/time/timers.h"

#define SIGN_BIT (UINT64_C(1) << 63)
enum { TIME_SIZE = 8 };

/* A stored key is the spec's name, a zero, the time in a form that sorts, and the app's key. */
static size_t prefix_size(const weir_timer_queue *queue)
{
    return strlen(queue->spec->name) + 1;
}

static weir_bytes encode(const weir_timer_queue *queue, weir_buffer *into, weir_bytes key,
                         int64_t time_ms)
{
    weir_buffer_set(into, (weir_bytes){queue->spec->name, prefix_size(queue)});
    weir_store_be64(weir_buffer_extend(into, TIME_SIZE), (uint64_t)time_ms ^ SIGN_BIT);
    weir_buffer_append(into, key);
    return weir_buffer_bytes(into);
}

static int64_t time_in(const weir_timer_queue *queue, weir_bytes stored)
{
    return (int64_t)(weir_load_be64((const uint8_t *)stored.data + prefix_size(queue)) ^ SIGN_BIT);
}

static void set_floor(weir_timer_queue *queue, weir_bytes stored)
{
    weir_buffer_set(&queue->floor, stored);
    queue->next_ms = time_in(queue, stored);
}

void weir_timers_open(weir_timers *timers, const weir_plan *plan, weir_kv *const *stores)
{
    timers->kv = plan->timer_count ? stores[plan->timer_store] : NULL;
    timers->count = plan->timer_count;
    timers->queues = weir_alloc(timers->count, sizeof *timers->queues);
    for (size_t i = 0; i < timers->count; i++) {
        weir_timer_queue *queue = &timers->queues[i];
        *queue = (weir_timer_queue){&plan->timers[i], .watermark = plan->timer_watermarks[i]};
        set_floor(queue, encode(queue, &timers->scratch, (weir_bytes){0}, WEIR_AT_ONCE + 1));
        timers->at_once |= UINT64_C(1) << i;
    }
}

void weir_timers_close(weir_timers *timers)
{
    for (size_t i = 0; i < timers->count; i++)
        weir_buffer_free(&timers->queues[i].floor);
    free(timers->queues);
    weir_buffer_free(&timers->scratch);
    weir_buffer_free(&timers->found);
}

weir_bytes weir_timers_key(weir_timers *timers, const weir_timer_queue *queue, weir_bytes key,
                           int64_t time_ms)
{
    /* The greatest time stands for "none". */
    return encode(queue, &timers->scratch, key, WEIR_MIN(time_ms, INT64_MAX - 1));
}

bool weir_timers_note_set(weir_timers *timers, weir_timer_queue *queue, weir_bytes stored)
{
    if (time_in(queue, stored) == WEIR_AT_ONCE) {
        timers->at_once |= UINT64_C(1) << (queue - timers->queues);
        return true;
    }
    if (queue->next_ms != INT64_MAX &&
        weir_bytes_compare(stored, weir_buffer_bytes(&queue->floor)) >= 0)
        return false;
    set_floor(queue, stored);
    return true;
}

weir_timer_queue *weir_timers_first(const weir_timers *timers, size_t watermark,
                                    unsigned first_stage, unsigned last_stage)
{
    weir_timer_queue *first = NULL;
    for (size_t i = 0; i < timers->count; i++) {
        weir_timer_queue *queue = &timers->queues[i];
        if (queue->watermark == watermark && queue->spec->stage >= first_stage &&
            queue->spec->stage <= last_stage &&
            queue->next_ms < (first ? first->next_ms : INT64_MAX))
            first = queue;
    }
    return first;
}

/* The key that ends a range of the queue's timers, before a time. */
static weir_bytes end_before(weir_timers *timers, const weir_timer_queue *queue, int64_t time_ms)
{
    return encode(queue, &timers->scratch, (weir_bytes){0}, time_ms);
}

/* Copies the first key from `from` on, and before the time, to `found`, which is left empty if
 * there is none. */
static bool find_first(weir_timers *timers, const weir_timer_queue *queue, weir_bytes from,
                       int64_t to_ms, weir_error *err)
{
    weir_kv_cursor *cursor = weir_kv_scan(timers->kv, from, end_before(timers, queue, to_ms));
    weir_bytes stored = {0};
    weir_bytes value;
    bool ok = weir_kv_next(cursor, &stored, &value, err);
    if (ok && stored.data && !weir_bytes_equal(value, WEIR_TIMER_VALUE))
        ok = weir_error_set(err, WEIR_ERROR_FATAL,
                            "a timer %s was set by a later weir: upgrade this processor",
                            queue->spec->name);
    timers->found.size = 0;
    if (ok && stored.data)
        weir_buffer_append(&timers->found, stored);
    weir_kv_cursor_close(cursor);
    return ok;
}

bool weir_timers_find(weir_timers *timers, weir_timer_queue *queue, bool *found, weir_error *err)
{
    int64_t expected_ms = queue->next_ms;
    if (!find_first(timers, queue, weir_buffer_bytes(&queue->floor), INT64_MAX, err))
        return false;
    if (timers->found.size)
        set_floor(queue, weir_buffer_bytes(&timers->found));
    else
        queue->next_ms = INT64_MAX;
    *found = queue->next_ms == expected_ms;
    return true;
}

bool weir_timers_find_at_once(weir_timers *timers, weir_timer_queue **queue, weir_error *err)
{
    for (size_t i = timers->count; timers->at_once && i-- > 0;) {
        if (!weir_set_has(timers->at_once, i))
            continue;
        *queue = &timers->queues[i];
        weir_bytes from = encode(*queue, &timers->found, (weir_bytes){0}, WEIR_AT_ONCE);
        if (!find_first(timers, *queue, from, WEIR_AT_ONCE + 1, err))
            return false;
        if (timers->found.size)
            return true;
        timers->at_once &= ~(UINT64_C(1) << i);
    }
    *queue = NULL;
    return true;
}

bool weir_timers_pop(weir_timers *timers, const weir_timer_queue *queue, weir_bytes *key,
                     weir_error *err)
{
    size_t start = prefix_size(queue) + TIME_SIZE;
    *key = (weir_bytes){timers->found.data + start, timers->found.size - start};
    return weir_kv_put(timers->kv, weir_buffer_bytes(&timers->found), (weir_bytes){0}, err);
}

bool weir_timers_delete(weir_kv *kv, const char *name, size_t limit, bool *done, weir_error *err)
{
    weir_buffer from = {0};
    weir_buffer to = {0};
    weir_buffer_append(&from, (weir_bytes){name, strlen(name) + 1});
    weir_buffer_append(&to, weir_text(name));
    weir_buffer_append(&to, (weir_bytes){"\1", 1});
    bool ok = true;
    for (*done = false; ok && !*done && limit; limit--) {
        weir_kv_cursor *cursor = weir_kv_scan(kv, weir_buffer_bytes(&from), weir_buffer_bytes(&to));
        weir_bytes stored = {0};
        weir_bytes value;
        ok = weir_kv_next(cursor, &stored, &value, err);
        *done = ok && !stored.data;
        from.size = 0;
        if (ok && !*done)
            weir_buffer_append(&from, stored);
        weir_kv_cursor_close(cursor);
        ok = ok && (*done || weir_kv_put(kv, weir_buffer_bytes(&from), (weir_bytes){0}, err));
    }
    weir_buffer_free(&from);
    weir_buffer_free(&to);
    return ok;
}

bool weir_timers_survey(weir_timers *timers, const weir_timer_queue *queue, size_t limit,
                        size_t *count, int64_t *latest_ms, weir_error *err)
{
    weir_kv_cursor *cursor = weir_kv_scan(timers->kv, weir_buffer_bytes(&queue->floor),
                                          end_before(timers, queue, INT64_MAX));
    weir_bytes stored;
    weir_bytes value;
    bool ok = true;
    for (; limit && (ok = weir_kv_next(cursor, &stored, &value, err)) && stored.data; limit--) {
        *latest_ms = WEIR_MAX(*latest_ms, time_in(queue, stored));
        ++*count;
    }
    weir_kv_cursor_close(cursor);
    return ok;
}
