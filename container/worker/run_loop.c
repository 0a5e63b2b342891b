#include "container/worker/run_loop.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "container/halt.h"
#include "container/time/alignment.h"
#include "container/worker/requests.h"
#include "kafka/quota.h"

enum {
    FLUSH_MS = 250,
    FLUSH_PAUSE_MS = 5,
    SILENCE_MS = 500,
    /* The longest turn of a task. The app's speed is judged after this much unbroken work. */
    TURN_MS = 250,
    /* While the loop reads ahead: the longest turn, and the longest spell of reading. */
    SHORT_TURN_MS = 20,
    READ_AHEAD_MS = 10,
    /* How often the calls that tasks wait for are checked for a timeout. */
    REPLY_CHECK_MS = 50,
    /* An app is slow if it needs more than half a second for a fetch of 1 MB. */
    SLOW_BYTES_PER_SECOND = 2000000,
    /* Each time a backlog is half used, its partition is fetched again. So the app counts as slow
     * only if it gets through fewer than this many of a task's backlogs in a second. */
    SLOW_BACKLOGS_PER_SECOND = 3,
    /* How full the caches must be for the tasks to be aligned in event time. */
    ALIGN_FROM_PERCENT = 33,
};

static bool purge_changelog(const weir_context *context, const weir_task_slot *slot, size_t store,
                            weir_error *err)
{
    weir_position saved = {context->config->stores[store].changelog, (int32_t)slot->task,
                           weir_kv_saved_position(slot->stores[store])};
    return !context->config->purges_changelogs ||
           weir_cluster_purge(context->cluster, &saved, 1, err);
}

static bool flush_store(weir_run_loop *loop, weir_task *task, size_t store)
{
    weir_task_slot *slot = weir_task_slot_of(task);
    weir_error err;
    if (weir_kv_flush_in_background(slot->stores[store], &err) &&
        purge_changelog(loop->context, slot, store, &err))
        return true;
    weir_error_wrap(&err, "save store %s", loop->context->config->plan->stores[store].name);
    if (err.kind != WEIR_ERROR_DISK_FULL)
        return weir_task_fail(task, &err);
    weir_stats_note_stall(loop->context->stats, slot->task, &err);
    loop->blocked |= weir_kv_crowded(slot->stores[store]);
    if (weir_log_due(&loop->disk_pace))
        weir_log(loop->context->logger, WEIR_LOG_WARN,
                 "task %u: %s; free some space on that disk: nothing is lost, and the job %s",
                 slot->task, err.message,
                 loop->blocked ? "waits until then" : "goes on while its memory lasts");
    return true;
}

/* Flushes the stores that need it, beginning with a different one each time. Once that has taken
 * FLUSH_PAUSE_MS, it goes on only with those that are short of memory. */
static bool flush(weir_run_loop *loop)
{
    size_t per_task = loop->context->config->plan->store_count;
    size_t count = loop->task_count * per_task;
    size_t first = loop->next_to_flush;
    int64_t end_ms = weir_now_ms() + FLUSH_PAUSE_MS;
    bool hurried = false;
    loop->blocked = false;
    for (size_t i = first; i < first + count; i++) {
        weir_task *task = loop->tasks[i % count / per_task];
        const weir_kv *kv = weir_task_slot_of(task)->stores[i % per_task];
        if (hurried ? !weir_kv_crowded(kv) : !weir_kv_needs_flush(kv))
            continue;
        if (!flush_store(loop, task, i % per_task))
            return false;
        if (!hurried)
            loop->next_to_flush = (i + 1) % count;
        hurried = weir_now_ms() >= end_ms;
    }
    return true;
}

/* Flushes the stores, and deletes keys that have expired. */
static bool look_after_stores(weir_run_loop *loop)
{
    /* Only committed data may reach the disk (docs/guarantee.md, rule 9). */
    assert(!weir_run_loop_is_dirty(loop));
    if (!flush(loop))
        return false;
    for (size_t i = 0; i < loop->task_count && !loop->blocked; i++)
        if (!weir_task_expire(loop->tasks[i]))
            return false;
    loop->flush_ms = weir_now_ms() + FLUSH_MS;
    return true;
}

void weir_run_loop_begin(weir_run_loop *loop)
{
    loop->shared.callbacks = loop->shared.bytes = loop->callbacks_before = 0;
    loop->shared.callback_limit = loop->sizer.limit ? loop->sizer.limit : UINT64_MAX;
    loop->opened_ms = weir_now_ms();
}

/* Work within the commit interval is the app's. Anything beyond it counts as waiting for Kafka,
 * since a write blocks while the producer's queue is full. */
static weir_transaction_sample take_sample(const weir_run_loop *loop, int64_t commit_began_ms)
{
    int64_t due_ms =
        WEIR_MAX(loop->opened_ms + loop->context->config->commit_ms, loop->shared.commit_ms);
    return (weir_transaction_sample){
        .callbacks = loop->shared.callbacks,
        .bytes = loop->shared.bytes,
        .waiting_since_ms = WEIR_MIN(due_ms, commit_began_ms),
        .now_ms = weir_now_ms(),
        .timeout_ms = loop->shared.transaction->timeout_ms,
        .throttled_until_ms = weir_quota_throttled_until(loop->context->cluster, WEIR_WRITES)};
}

void weir_run_loop_note_error(weir_run_loop *loop, const weir_error *err)
{
    weir_transaction_sample sample = take_sample(loop, INT64_MAX);
    int64_t age_ms = sample.now_ms - loop->opened_ms;
    if (err->kind != WEIR_ERROR_RETIRED || age_ms < sample.timeout_ms * 3 / 4)
        return;
    weir_transaction_sizer_timed_out(&loop->sizer, &sample);
    weir_log(loop->context->logger, WEIR_LOG_WARN,
             "worker %u: a transaction of %" PRIu64 " records failed after %" PRId64
             " s, so the next will hold at most %" PRIu64,
             loop->worker, sample.callbacks, age_ms / 1000, loop->sizer.limit);
    weir_stats_note_timeout(loop->context->stats, loop->worker, err, 2 * age_ms);
}

/* A task may commit only under a checkpoint that was read under its claim, and that claim must name
 * this very producer. Otherwise the next owner would not know whom to fence. */
static bool may_commit(const weir_run_loop *loop, const weir_task *task)
{
    const weir_task_slot *slot = weir_task_slot_of(task);
    const weir_position *at;
    return !weir_task_error(task, &at) && slot->checkpoint &&
           strcmp(slot->claim.producer.text, loop->shared.transaction->id.text) == 0;
}

bool weir_run_loop_commit(weir_run_loop *loop)
{
    int64_t began_ms = weir_now_ms();
    for (size_t i = 0; i < loop->task_count; i++) {
        if (!weir_task_prepare_commit(loop->tasks[i]))
            return false;
        assert(may_commit(loop, loop->tasks[i]));
    }
    weir_wait_if_halted();
    int64_t began_wall_ms = weir_wall_ms();
    bool dirty = weir_run_loop_is_dirty(loop);
    weir_stats_commit_begins(loop->context->stats, loop->worker);
    bool ok = weir_transaction_commit(loop->shared.transaction, loop->context, &loop->error);
    weir_stats_commit_ends(loop->context->stats, loop->worker, ok && dirty);
    if (!ok)
        return weir_error_wrap(&loop->error, "commit");
    for (size_t i = 0; i < loop->task_count; i++)
        ok &= weir_task_committed(loop->tasks[i], began_wall_ms);
    /* A commit covers everything that the tasks have done. */
    assert(!ok || !weir_run_loop_is_dirty(loop));
    if (dirty) {
        weir_requests_note_commit(loop->context->requests);
        weir_transaction_sample sample = take_sample(loop, began_ms);
        weir_transaction_sizer_committed(&loop->sizer, &sample);
    }
    /* If Kafka limits the transactions, then its slowness holds up the partitions as an app's does.
     */
    if (loop->shared.callbacks >= loop->shared.callback_limit)
        loop->busy_ms += weir_now_ms() - began_ms;
    weir_run_loop_begin(loop);
    /* The interval counts from the commit's end, so that slow commits never take all the time. */
    loop->shared.commit_ms = weir_now_ms() + loop->context->config->commit_ms;
    /* The commit has waited for all async calls, so watermarks that they held back may move. */
    if (loop->context->config->plan->step_count)
        loop->shared.visit_ms = 0;
    return ok;
}

/* Whether a fast app is busy, with more to read in every input. */
static bool works_off_backlog(const weir_run_loop *loop)
{
    bool all = loop->shared.callbacks > loop->callbacks_before && !loop->reading_ahead &&
               !loop->sizer.limit && weir_consumer_prefetches(loop->shared.consumer);
    for (size_t i = 0; all && i < loop->task_count; i++)
        all = weir_task_lags_in_all_inputs(loop->tasks[i]);
    return all;
}

/* A commit that a task has asked for is never put off. */
static bool is_commit_due(weir_run_loop *loop, int64_t now_ms)
{
    const weir_config *config = loop->context->config;
    if (now_ms < loop->shared.commit_ms)
        return false;
    if (!config->stretches_commits ||
        !weir_catch_up_puts_off(&loop->catch_up, works_off_backlog(loop), loop->opened_ms, now_ms,
                                config->commit_ms) ||
        !loop->shared.commit_ms)
        return true;
    loop->callbacks_before = loop->shared.callbacks;
    loop->shared.commit_ms = now_ms + config->commit_ms;
    return false;
}

static bool commit_if_due(weir_run_loop *loop, const weir_task *task)
{
    bool due = weir_task_is_crowded(task) || is_commit_due(loop, weir_now_ms());
    return !due || (weir_run_loop_commit(loop) && look_after_stores(loop));
}

/* The memory for each task's backlogs. While the loop reads ahead, the consumer's queue is mostly
 * empty, so a quarter of its memory is lent to them. */
static size_t backlog_bytes(const weir_run_loop *loop, bool reading_ahead)
{
    const weir_budget *budget = &loop->context->budget;
    size_t lent = reading_ahead ? budget->consumers * budget->consumer_bytes / 4 : 0;
    return (budget->backlog_bytes + lent) / loop->task_count;
}

/* Once it has begun to read ahead, the app must become twice as fast to end that. */
static void judge_speed(weir_run_loop *loop)
{
    if (loop->busy_ms < TURN_MS)
        return;
    uint64_t speed = loop->busy_bytes * 1000 / (uint64_t)loop->busy_ms;
    uint64_t slow = WEIR_MIN(SLOW_BACKLOGS_PER_SECOND * backlog_bytes(loop, true),
                             (size_t)SLOW_BYTES_PER_SECOND);
    loop->reading_ahead = speed < (loop->reading_ahead ? 2 * slow : slow) &&
                          weir_consumer_prefetches(loop->shared.consumer);
    loop->busy_ms = 0;
    loop->busy_bytes = 0;
}

/* Lets the task process for up to `turn_ms`, not counting commits. A batch stays valid across
 * commits, so it is processed in place. If work is left at the end, the task is *behind*. */
static bool run_task(weir_run_loop *loop, weir_task *task, int64_t turn_ms)
{
    weir_shared *shared = &loop->shared;
    bool paused = true;
    shared->shares_waits = loop->task_count > 1 && weir_consumer_prefetches(shared->consumer);
    while (paused && turn_ms > 0 && !loop->blocked && !weir_task_awaits_reply(task)) {
        int64_t began_ms = weir_rough_now_ms();
        uint64_t bytes = shared->bytes;
        shared->pause_ms = WEIR_MIN(shared->commit_ms, began_ms + turn_ms);
        if (!weir_task_run(task, &paused))
            return false;
        int64_t took_ms = weir_rough_now_ms() - began_ms;
        turn_ms -= took_ms;
        loop->busy_ms += took_ms;
        loop->busy_bytes += shared->bytes - bytes;
        int64_t busy_ms = loop->busy_ms;
        if (paused && !commit_if_due(loop, task))
            return false;
        turn_ms -= loop->busy_ms - busy_ms;
    }
    weir_task_slot_of(task)->behind = paused;
    loop->some_behind |= paused;
    judge_speed(loop);
    loop->reading_ahead |= weir_task_awaits_reply(task);
    return weir_task_hold(task, backlog_bytes(loop, loop->reading_ahead));
}

/* Gives each task a turn though no record has come, for its timers and its queued records. */
static bool visit_tasks(weir_run_loop *loop)
{
    int64_t now_ms = weir_now_ms();
    bool check_silence = now_ms >= loop->silence_ms;
    if (check_silence)
        loop->silence_ms = now_ms + SILENCE_MS;
    loop->shared.visit_ms = loop->silence_ms;
    for (size_t i = 0; i < loop->task_count && !loop->blocked; i++) {
        weir_task *task = loop->tasks[i];
        weir_task_read_clock(task);
        if (check_silence)
            weir_task_check_silence(task);
        if (!weir_task_slot_of(task)->behind &&
            !run_task(loop, task, loop->reading_ahead ? SHORT_TURN_MS : TURN_MS))
            return false;
    }
    return true;
}

/* Gives a turn to the next task that is behind and awaits no reply. `*count` is how many could run.
 */
static bool run_next_behind(weir_run_loop *loop, size_t *count)
{
    size_t next = 0;
    *count = 0;
    loop->some_behind = false;
    for (size_t i = loop->next_turn; i < loop->next_turn + loop->task_count; i++) {
        size_t index = i < loop->task_count ? i : i % loop->task_count;
        if (!weir_task_slot_of(loop->tasks[index])->behind)
            continue;
        loop->some_behind = true;
        if (weir_task_awaits_reply(loop->tasks[index]))
            loop->reading_ahead = true;
        else if (++*count == 1)
            next = index;
    }
    if (!*count)
        return true;
    loop->next_turn = next + 1;
    /* A round of all these tasks should take no longer than one ordinary turn. */
    int64_t share_ms = WEIR_MIN(TURN_MS / (int64_t)*count + 1, SHORT_TURN_MS);
    weir_task_read_clock(loop->tasks[next]);
    return run_task(loop, loop->tasks[next], loop->reading_ahead ? share_ms : TURN_MS);
}

/* Two consumers take turns, and one that has nothing passes its turn on. */
static bool read_either(weir_run_loop *loop, weir_batch *batch)
{
    weir_consumer *consumers[] = {loop->shared.consumer, loop->shared.second_consumer};
    size_t count = loop->context->budget.consumers;
    *batch = (weir_batch){0};
    for (size_t tried = 0; tried < count && !batch->owner; tried++)
        if (!weir_consumer_read(consumers[loop->reads++ % count], batch, &loop->error))
            return false;
    return true;
}

/* Processes the next batch, or only queues it if the loop is reading ahead. */
static bool read_batch(weir_run_loop *loop, bool *found)
{
    weir_batch batch;
    bool ok = read_either(loop, &batch);
    *found = batch.owner;
    if (!*found)
        return ok;
    return weir_task_receive(&batch, ok ? NULL : &loop->error) &&
           run_task(loop, weir_task_of_batch(&batch), loop->reading_ahead ? 0 : TURN_MS);
}

/* Gives one task a turn, and reads. `*worked` is false if there was nothing to do. */
static bool process(weir_run_loop *loop, bool *worked)
{
    size_t behind = 0;
    if (loop->some_behind && !run_next_behind(loop, &behind))
        return false;
    *worked = behind;
    if (!loop->reading_ahead)
        return behind || read_batch(loop, worked);
    int64_t end_ms = weir_now_ms() + READ_AHEAD_MS;
    for (bool found = true; found && loop->reading_ahead && weir_now_ms() < end_ms;) {
        if (!read_batch(loop, &found))
            return false;
        *worked |= found;
    }
    return true;
}

bool weir_run_loop_is_dirty(const weir_run_loop *loop)
{
    for (size_t i = 0; i < loop->task_count; i++)
        if (weir_task_is_dirty(loop->tasks[i]))
            return true;
    return false;
}

void weir_run_loop_hurry(weir_run_loop *loop)
{
    loop->flush_ms = loop->silence_ms = loop->shared.visit_ms = 0;
    loop->checks_silence_again = weir_end_query_is_busy(loop->shared.end_query);
}

static bool exchange_ends(weir_run_loop *loop)
{
    void *asker = NULL;
    weir_error err;
    if (!weir_end_query_advance(loop->shared.end_query, &asker, &err))
        return weir_task_fail(asker, &err);
    if (asker)
        loop->shared.visit_ms = 0;
    if (loop->checks_silence_again && !weir_end_query_is_busy(loop->shared.end_query))
        weir_run_loop_hurry(loop);
    return true;
}

/* Aligning costs some repeated fetches, so it begins only when the caches fill up. */
static void align(weir_run_loop *loop, int64_t now_ms)
{
    const weir_context *context = loop->context;
    if (!context->config->plan->timed.shuffles || now_ms < loop->align_ms)
        return;
    loop->align_ms = now_ms + WEIR_PACE_SAMPLE_MS;
    int64_t slowest_ms = INT64_MAX;
    for (size_t i = 0; i < loop->task_count; i++) {
        int64_t time_ms = weir_task_note_pace(loop->tasks[i], now_ms);
        slowest_ms = WEIR_MIN(slowest_ms, time_ms);
    }
    slowest_ms = weir_alignment_exchange(context->alignment, loop->worker, slowest_ms, now_ms);
    if (!weir_storage_is_filled_to(context->storage, ALIGN_FROM_PERCENT))
        slowest_ms = INT64_MAX;
    loop->some_ahead = false;
    for (size_t i = 0; i < loop->task_count; i++)
        loop->some_ahead |= weir_task_align(loop->tasks[i], slowest_ms);
}

bool weir_run_loop_step(weir_run_loop *loop, int64_t *idle_ms)
{
    *idle_ms = 0;
    if (!exchange_ends(loop))
        return false;
    bool dirty = weir_run_loop_is_dirty(loop);
    int64_t now_ms = weir_now_ms();
    align(loop, now_ms);
    if (dirty ? is_commit_due(loop, now_ms) : now_ms >= loop->flush_ms)
        return (!dirty || weir_run_loop_commit(loop)) && look_after_stores(loop);
    int64_t due_ms = dirty ? loop->shared.commit_ms : loop->flush_ms;
    if (loop->blocked) {
        *idle_ms = due_ms;
        return true;
    }
    if (!dirty)
        loop->opened_ms = now_ms;
    bool visited = now_ms >= loop->shared.visit_ms;
    bool worked = false;
    if ((visited && !visit_tasks(loop)) || (!loop->blocked && !process(loop, &worked)))
        return false;
    if (visited || worked || loop->blocked)
        return true;
    if (loop->some_ahead)
        due_ms = WEIR_MIN(due_ms, loop->align_ms);
    *idle_ms = WEIR_MAX(WEIR_MIN(due_ms, loop->shared.visit_ms), 1);
    if (loop->some_behind) {
        *idle_ms = WEIR_MIN(*idle_ms, now_ms + REPLY_CHECK_MS);
        return true;
    }
    /* Nothing is waiting, so nothing has been held up. */
    loop->reading_ahead = false;
    loop->busy_ms = 0;
    loop->busy_bytes = 0;
    return true;
}
