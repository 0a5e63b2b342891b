#include "container/task/callbacks.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "container/task/api_time.h"
#include "container/task/call_queue.h"
#include "container/task/dead_letters.h"
#include "container/task/effects.h"
#include "container/task/figures.h"
#include "container/task/poison.h"
#include "container/task/site.h"
#include "container/task/waiting.h"

enum {
    /* Enough look-ups in flight to hide the wait for memory. */
    PREFETCH_RUN = 32,
    /* How long a due commit waits for the records that replace a removed one. */
    REMOVAL_PATIENCE_MS = 100,
    /* What a record is taken to weigh besides its key and value. */
    RECORD_OVERHEAD = 32,
};

/* A signal handler can be given no argument. */
static _Thread_local const weir_task *running_task;

bool weir_running_site(weir_site *site)
{
    const weir_task_slot *slot = NULL;
    const weir_async_call *call = weir_running_call(&slot);
    if (running_task)
        weir_callback_site(running_task, site);
    else if (call)
        weir_call_site(slot, call, site);
    return running_task || call;
}

/* ---- Entering and leaving the app ---- */

static void note_operator(const weir_task *task, uint32_t op)
{
    __atomic_store_n(task->shared->running, op, __ATOMIC_RELAXED);
}

/* Counts records that weir has given the running callback. An operator made of vertices has counted
 * them already, when they were forwarded to it, unless they come from an input. */
static void count_received(const weir_task *task, size_t count, bool from_input)
{
    const weir_graph *graph = task->plan->graph;
    uint32_t op = task->callback.handler.op;
    if (from_input || graph->operators[op].send_row)
        task->shared->counters[graph->received_at + op] += count;
}

static void enter(weir_task *task, weir_handler handler)
{
    /* Callbacks do not nest. */
    assert(!running_task && !task->callback.record && !task->callback.untidy);
    running_task = task;
    task->callback.handler = handler;
    const weir_graph *graph = task->plan->graph;
    task->callback.sends = task->shared->counters + graph->sends_at +
                           graph->operators[handler.op].send_row * graph->stream_count;
    note_operator(task, handler.op);
    task->callback.partition = (int32_t)task->slot->task;
    task->callback.began_ms = weir_rough_now_ms();
    task->callback.has_acted = true;
    task->callback.postponed = false;
    weir_task_block_calls(task, false);
}

/* Ends what one run of a callback has left open. */
static void tidy(weir_task *task)
{
    weir_callback *callback = &task->callback;
    while (callback->cursors)
        weir_cursor_close(callback->cursors);
    if (callback->rejected && !callback->postponed && !task->failed)
        weir_dead_letters_end_rejection(task);
    weir_effects_keep(task);
    if (callback->spares.block)
        weir_arena_free(&callback->spares);
    callback->rejected = callback->catches = callback->lettered = callback->untidy = false;
}

static bool leave(weir_task *task)
{
    weir_callback *callback = &task->callback;
    if (callback->untidy)
        tidy(task);
    callback->record = callback->request = callback->begun = NULL;
    callback->route = NULL;
    callback->call = NULL;
    callback->timer = NULL;
    callback->changed = NULL;
    callback->skipped = NULL;
    callback->record_depth = 0;
    callback->first_store = callback->first_watermark = 0;
    running_task = NULL;
    note_operator(task, WEIR_RUNTIME_OPERATOR);
    return !task->failed;
}

/* Counts callbacks towards the transaction's size. One record's size stands for them all. Returns
 * whether the transaction is full. */
static bool charge(weir_task *task, size_t count, const weir_record *record)
{
    weir_shared *shared = task->shared;
    shared->callbacks += count;
    shared->bytes += count * (record->key.size + record->value.size + RECORD_OVERHEAD);
    if (shared->callbacks < shared->callback_limit)
        return false;
    weir_request_commit(task);
    return true;
}

/* ---- Records ---- */

/* How many of the records fit into the transaction. It is at least one, and includes the
 * replacement of a last one that is a removal. */
static size_t count_fitting(const weir_shared *shared, const weir_record *records, size_t count)
{
    uint64_t room =
        shared->callback_limit - WEIR_MIN(shared->callbacks, shared->callback_limit - 1);
    while (room < count && records[room - 1].weight < 0)
        room++;
    return WEIR_MIN(count, room);
}

static void prefetch(const weir_route *route, const weir_record *records, size_t count)
{
    for (uint64_t set = route->keyed_stores; set; set &= set - 1)
        weir_kv_prefetch(route->task->stores[__builtin_ctzll(set)].kv, records,
                         WEIR_MIN(count, PREFETCH_RUN));
}

/* Otherwise its transaction would time out at every try, which looks like an outage. */
__attribute__((cold)) static void refuse_slowness(weir_task *task, int64_t took_ms)
{
    weir_fail(task,
              "the app took %" PRId64 " ms for one record, longer than a transaction may last; "
              "move slow work into a step, or raise task.commit.ms",
              took_ms);
}

static inline void process(weir_task *task, const weir_route *route, const weir_record *record)
{
    weir_callback *callback = &task->callback;
    callback->record = record;
    callback->has_acted = false;
    callback->time_ms = record->time_ms;
    callback->event_ms = route->sets_time ? WEIR_NO_TIME : record->time_ms;
    if (record->time_ms > task->clock_ms + WEIR_MOST_AHEAD_MS &&
        weir_source_is_input(route->source) && weir_task_refuses_future(task, record->time_ms, 0))
        callback->event_ms = WEIR_NO_TIME;
    else
        route->handler.run(task, task->state, record);
    if (callback->untidy)
        tidy(task);
}

/* Raises the watermark of stage 0 after a record, or interrupts the task if a timer must fire
 * first. A reply carries the time of its request, so the watermark waits for pending calls. */
static void follow_record(weir_task *task)
{
    size_t index = task->plan->named_watermark_count;
    int64_t target_ms = weir_watermarks_target(&task->watermarks, index);
    const weir_timer_queue *first = weir_timers_first(&task->timers, index, 0, 0);
    if (first && first->next_ms <= target_ms)
        task->interrupted = true;
    else if (!task->interrupted && !weir_async_io_pending(task->calls))
        weir_watermarks_raise(&task->watermarks, index, target_ms);
}

static inline void note_event_time(weir_task *task, const weir_route *route, int64_t event_ms)
{
    weir_source *source = route->source;
    bool newest = event_ms > weir_partition_time_newest(&source->mark);
    if (route->time->heard_ms != task->clock_ms || route->time->silent_until_ms)
        weir_partition_time_hear(route->time, task->clock_ms);
    weir_partition_time_note(&source->mark, event_ms);
    if (source->mark.jump_count)
        weir_partition_time_confirm(source, task->clock_ms, false);
    if (newest && task->plan->watermark_count > task->plan->named_watermark_count)
        follow_record(task);
}

/* A removal and its replacement should leave an operator in one commit. */
static bool awaits_replacement(const weir_task *task, const weir_record *record, int64_t now_ms)
{
    return record->weight < 0 && !task->interrupted && !weir_task_is_crowded(task) &&
           now_ms - task->shared->commit_ms < REMOVAL_PATIENCE_MS;
}

static size_t dispatch_records(const weir_route *route, const weir_record *records, size_t count,
                               bool *paused)
{
    weir_task *task = route->task;
    weir_callback *callback = &task->callback;
    int64_t limit_ms = task->shared->transaction->timeout_ms;
    enter(task, route->handler);
    callback->route = route;
    callback->batch = records;
    callback->batch_end = records + count;
    callback->partition = route->source->mark.partition;
    count = count_fitting(task->shared, records, count);
    size_t done = 0;
    while (done < count) {
        if (done % PREFETCH_RUN == 0)
            prefetch(route, records + done, count - done);
        process(task, route, &records[done]);
        int64_t now_ms = weir_rough_now_ms();
        if (now_ms - callback->began_ms > limit_ms)
            refuse_slowness(task, now_ms - callback->began_ms);
        if (callback->blocked)
            break;
        callback->began_ms = now_ms;
        done++;
        if (route->time && callback->event_ms >= 0)
            note_event_time(task, route, callback->event_ms);
        if ((task->interrupted || weir_task_must_pause(task, now_ms)) &&
            !awaits_replacement(task, &records[done - 1], now_ms)) {
            *paused = true;
            break;
        }
    }
    if (task->wait.began_ms || callback->postponed)
        weir_task_note_attempt(task, done);
    task->slot->records += weir_source_is_input(route->source) ? done : 0;
    count_received(task, done, weir_source_is_input(route->source));
    *paused |= charge(task, done, records);
    leave(task);
    return done;
}

/* A poison record takes the way of a rejected one, with a callback that only rejects it. */
__attribute__((cold)) static size_t skip_record(const weir_route *route, const weir_record *record,
                                                bool *paused)
{
    weir_route skipping = *route;
    skipping.handler.run = weir_task_reject_poison;
    weir_callback *callback = &route->task->callback;
    callback->route = route;
    callback->batch = callback->record = record;
    callback->batch_end = record + 1;
    weir_task_meets_poison(route->task);
    callback->record = NULL;
    return dispatch_records(&skipping, record, 1, paused);
}

/* The benchmark counts the instructions in this function, so it must stay one. */
__attribute__((noinline)) size_t weir_dispatch_records(const weir_route *route,
                                                       const weir_record *records, size_t count,
                                                       bool *paused)
{
    if (route->task->poison_count &&
        !(count = weir_task_count_sound(route->task, route->source, records, count)))
        return skip_record(route, records, paused);
    return dispatch_records(route, records, count, paused);
}

/* ---- The other callbacks ---- */

static bool run_plain(weir_task *task, weir_task_fn *run, weir_handler handler)
{
    enter(task, handler);
    task->callback.time_ms = task->clock_ms;
    if (run)
        run(task, task->state);
    return leave(task);
}

/* `init` runs even after a failure, because `close` runs once for each. */
bool weir_dispatch_init(weir_task *task)
{
    const weir_plan *plan = task->plan;
    for (size_t i = 0; i < plan->start_count; i++)
        if (!plan->starts[i].is_condition)
            run_plain(task, plan->starts[i].run,
                      (weir_handler){NULL, plan->starts[i].context, plan->starts[i].stage,
                                     weir_graph_find(plan, plan->starts[i].context)});
    return run_plain(task, plan->app->init, (weir_handler){0});
}

bool weir_dispatch_conditions(weir_task *task)
{
    for (; !weir_task_is_ready(task); task->met_conditions++) {
        const weir_plan_start *condition = &task->plan->starts[task->met_conditions];
        if (!condition->is_condition)
            continue;
        enter(task, (weir_handler){.context = condition->context});
        task->callback.has_acted = false;
        condition->run(task, task->state);
        weir_task_note_attempt(task, !task->callback.postponed);
        if (!leave(task) || task->callback.postponed)
            break;
    }
    return !task->failed;
}

bool weir_dispatch_periodic(weir_task *task)
{
    return run_plain(task, task->plan->app->periodic,
                     (weir_handler){.op = task->plan->graph->of_app});
}

bool weir_dispatch_end(weir_task *task, unsigned stage)
{
    enter(task, (weir_handler){.stage = stage, .op = task->plan->graph->of_app});
    if (task->plan->app->end)
        task->plan->app->end(task, task->state, stage);
    return leave(task);
}

bool weir_dispatch_timer(weir_task *task, const weir_timer_queue *queue, int64_t time_ms,
                         int64_t due_ms)
{
    const weir_timer_spec *spec = queue->spec;
    weir_record record = {.time_ms = time_ms, .partition = (int32_t)task->slot->task, .offset = -1};
    if (!weir_timers_pop(&task->timers, queue, &record.key, &task->error))
        return weir_task_note_failure(task);
    enter(task, (weir_handler){spec->fire, spec->context, spec->stage,
                               task->plan->graph->of_timer[spec - task->plan->timers]});
    count_received(task, 1, false);
    task->callback.record = &record;
    task->callback.time_ms = time_ms == WEIR_AT_ONCE ? 0 : time_ms;
    task->callback.due_ms = due_ms;
    if (queue->watermark < task->plan->named_watermark_count && time_ms != WEIR_AT_ONCE)
        task->callback.first_watermark = queue->watermark + 1;
    task->callback.timer = spec;
    if (task->poison_count && weir_task_meets_poison(task))
        weir_task_reject_poison(task, NULL, &record);
    else
        spec->fire(task, task->state, &record);
    charge(task, 1, &record);
    return leave(task);
}

bool weir_dispatch_reply(weir_task *task, int64_t deadline_ms, bool *replied)
{
    weir_async_reply reply;
    /* Any wait for the reply counts as the step's time. */
    uint32_t op = weir_task_awaited_step(task);
    note_operator(task, op);
    *replied = weir_async_io_next(task->calls, deadline_ms, &reply);
    note_operator(task, WEIR_RUNTIME_OPERATOR);
    if (!*replied)
        return true;
    const weir_step_spec *step = reply.call->step;
    weir_record record = reply.call->record;
    record.value = reply.value;
    weir_callback *callback = &task->callback;
    enter(task, (weir_handler){step->replied, step->context, reply.call->stage, op});
    count_received(task, 1, false);
    callback->record = &record;
    callback->request = &reply.call->record;
    callback->time_ms = record.time_ms;
    callback->partition = record.partition < 0 ? callback->partition : record.partition;
    callback->first_watermark = task->first_held_watermark;
    callback->call = reply.call;
    bool skipped = reply.call->skipped;
    if (!reply.error && !skipped) {
        step->replied(task, task->state, &record);
    } else if (reply.exhausted || skipped) {
        if (skipped)
            callback->skipped = weir_task_meet_call(task, reply.call);
        weir_reject(task, "%s", skipped ? callback->skipped->cause : reply.error);
        record.value = (weir_bytes){0};
        if (weir_dead_letters_catch_call(task, reply.call) && step->failed)
            step->failed(task, task->state, &record);
    } else {
        weir_fail(task, "step %s: %s", step->name, reply.error);
    }
    if (!leave(task) || !weir_call_queue_forget(task, reply.call))
        return false;
    weir_async_io_drop(task->calls);
    return true;
}

static void tell_change(void *argument, weir_bytes key, weir_bytes value)
{
    const weir_store *store = argument;
    weir_task *task = store->task;
    weir_callback *callback = &task->callback;
    if (task->failed)
        return;
    count_received(task, 1, false);
    callback->changed_key = key;
    if (task->poison_count && weir_task_meets_poison(task))
        weir_task_reject_poison(task, NULL, NULL);
    else
        store->spec->changed(task, task->state, key, value);
    if (!callback->untidy)
        return;
    callback->record = &(weir_record){key, value, .time_ms = callback->time_ms, .offset = -1};
    tidy(task);
    callback->record = NULL;
}

bool weir_dispatch_changes(weir_store *store)
{
    weir_task *task = store->task;
    if (!store->spec->changed)
        return true;
    task->callback.first_store = store->index + 1;
    enter(task, (weir_handler){.context = store->spec->context,
                               .op = task->plan->graph->of_store[store->index]});
    task->callback.changed = store->spec;
    weir_kv_each_change(store->kv, tell_change, store);
    return leave(task);
}

void weir_dispatch_show(weir_store *store, weir_listing *listing, weir_bytes key, weir_bytes value)
{
    weir_task *task = store->task;
    enter(task, (weir_handler){.context = store->spec->context,
                               .op = task->plan->graph->of_store[store->index]});
    task->callback.listing = listing;
    task->callback.mode = WEIR_CALLS_BLOCKED;
    task->cause[0] = '\0';
    store->spec->show(task, task->state, key, value);
    if (task->cause[0])
        weir_show(task, key, NULL, value);
    task->callback.listing = NULL;
    leave(task);
}

void weir_dispatch_close(weir_task *task)
{
    enter(task, (weir_handler){0});
    weir_task_block_calls(task, true);
    if (task->plan->app->close)
        task->plan->app->close(task, task->state);
    weir_task_release_memories(task);
    leave(task);
}
