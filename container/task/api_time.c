/* The API's calls about event time and timers. */
#include "container/task/api_time.h"

#include <inttypes.h>

/* In milliseconds, this range is a few weeks of 1970. In seconds, it is the years 2001 to 2103. */
#define LEAST_SECONDS INT64_C(1000000000)
#define GREATEST_SECONDS INT64_C(4200000000)
/* No time zone is further ahead of UTC. */
#define GREATEST_ZONE_MS (14 * INT64_C(3600000))

/* ---- Event time ---- */

bool weir_task_refuses_future(weir_task *task, int64_t time_ms, int64_t zone_ms)
{
    if (time_ms <= weir_clock(task) + WEIR_MOST_AHEAD_MS + zone_ms)
        return false;
    weir_reject(task, "the record is dated over an hour ahead, at %" PRId64 " ms", time_ms);
    return true;
}

__attribute__((cold)) static bool refuses_time(weir_task *task, int64_t time_ms)
{
    if (time_ms < 0) {
        weir_reject(task, "the record is dated before 1970, at %" PRId64 " ms", time_ms);
        return true;
    }
    if (time_ms >= LEAST_SECONDS && time_ms <= GREATEST_SECONDS) {
        weir_reject(task,
                    "the record is dated %" PRId64 " ms, early in 1970, so its time is probably in "
                    "seconds; multiply it by 1000",
                    time_ms);
        return true;
    }
    const weir_route *route = task->callback.route;
    const weir_input_config *input = route ? route->source->input : NULL;
    bool zoneless = input && task->plan->inputs[input->spec].zoneless;
    return weir_task_refuses_future(task, time_ms, zoneless ? GREATEST_ZONE_MS : 0);
}

bool weir_set_time(weir_task *task, int64_t time_ms)
{
    weir_callback *callback = &task->callback;
    bool usual = time_ms <= task->clock_ms + WEIR_MOST_AHEAD_MS &&
                 (time_ms > GREATEST_SECONDS || (time_ms >= 0 && time_ms < LEAST_SECONDS));
    if (usual || !refuses_time(task, time_ms))
        callback->time_ms = callback->event_ms = time_ms;
    else
        callback->event_ms = WEIR_NO_TIME;
    return !callback->blocked;
}

int64_t weir_partition_watermark(const weir_task *task)
{
    const weir_route *route = task->callback.route;
    if (!route || !route->time)
        return 0;
    int64_t time_ms = weir_partition_time_before(&route->source->mark, task->callback.event_ms);
    return WEIR_MAX(time_ms, 0);
}

/* A plan without watermarks for its stages keeps those that its checkpoint had. */
int64_t weir_watermark(const weir_task *task, unsigned stage)
{
    size_t index = task->plan->named_watermark_count + stage;
    if (index < task->plan->watermark_count)
        return task->watermarks.states[index].shown_ms;
    return stage < WEIR_STAGE_LIMIT ? task->slot->checkpoint->watermarks[stage] : WEIR_NO_TIME;
}

bool weir_may_be_overtaken(const weir_task *task)
{
    return task->may_be_overtaken;
}

/* ---- Timers ---- */

static void put_timer(const weir_timer *timer, weir_bytes key, int64_t time_ms, bool set)
{
    weir_task *task = timer->task;
    const char *call = set ? "weir_set_timer" : "weir_cancel_timer";
    if (!weir_may_call(task, call))
        return;
    weir_store *store = &task->stores[task->plan->timer_store];
    weir_bytes stored = weir_timers_key(&task->timers, timer->queue, key, time_ms);
    weir_put(store, stored, set ? WEIR_TIMER_VALUE : (weir_bytes){0});
    if (set && !task->callback.blocked && weir_timers_note_set(&task->timers, timer->queue, stored))
        task->interrupted = true;
}

void weir_set_timer(weir_timer *timer, weir_bytes key, int64_t time_ms)
{
    put_timer(timer, key, time_ms, true);
}

void weir_cancel_timer(weir_timer *timer, weir_bytes key, int64_t time_ms)
{
    put_timer(timer, key, time_ms, false);
}

bool weir_is_finishing(const weir_task *task)
{
    return task->callback.timer && task->callback.record->time_ms > task->callback.due_ms;
}

int64_t weir_timers_due(const weir_task *task)
{
    return task->callback.timer ? task->callback.due_ms : WEIR_NO_TIME;
}
