#include "container/worker/worker.h"

#include <assert.h>

#include "base/clock.h"
#include "base/memory.h"
#include "container/halt.h"
#include "container/lifecycle/lifecycle.h"
#include "container/lifecycle/offset_committer.h"
#include "container/worker/requests.h"
#include "container/worker/run_loop.h"
#include "job/drain.h"
#include "job/metadata/log.h"

enum {
    FETCH_WAIT_MS = 100,
    RETRY_MS = 200,
    IDLE_MS = 60000,
    /* A worker that was frozen for longer may have missed that a topic was recreated. */
    FREEZE_MS = 3000,
    PUBLISH_MS = 200,
};

typedef struct {
    const weir_context *context;
    uint32_t index;
    weir_bell *bell;
    weir_run_loop loop;
    /* The job's news counter and revision, as this worker last saw them. */
    uint64_t news;
    uint64_t revision;
    int64_t awake_ms;
    int64_t publish_ms;
    /* The round of weir_requests_await_idle that it has to answer, or 0. */
    uint64_t idle_round;
    weir_failure_count failures;
    weir_refusals refusals;
    weir_log_pace pace;
} worker;

static void post(const worker *self, weir_task_event_kind kind, uint32_t task)
{
    weir_lifecycle_post(self->context->lifecycle,
                        (weir_task_event){kind, task, self->index, .work = WEIR_WORK_RUN});
}

static bool open_consumers(worker *self, weir_error *err)
{
    const weir_context *context = self->context;
    weir_shared *shared = &self->loop.shared;
    weir_consumer_options options = {.memory_bytes = context->budget.consumer_bytes,
                                     .fetch_wait_ms = FETCH_WAIT_MS,
                                     .bell = self->bell};
    if (!shared->consumer)
        shared->consumer = weir_consumer_new(context->cluster, &options, err);
    if (!shared->consumer || context->budget.consumers == 1)
        return shared->consumer;
    if (!shared->second_consumer)
        shared->second_consumer = weir_consumer_new(context->cluster, &options, err);
    return shared->second_consumer;
}

static bool connect_loop(worker *self, weir_error *err)
{
    const weir_context *context = self->context;
    weir_run_loop *loop = &self->loop;
    int32_t patience = weir_transaction_sizer_patience(&loop->sizer, weir_now_ms());
    if (open_consumers(self, err))
        loop->shared.transaction = weir_transaction_new(context, &self->refusals, patience, err);
    if (!loop->shared.transaction)
        return weir_error_wrap(err, "start worker %u", self->index);
    weir_run_loop_begin(loop);
    weir_lifecycle_producer_ready(context->lifecycle, self->index, &loop->shared.transaction->id);
    self->awake_ms = weir_now_ms();
    return true;
}

/* A worker without a producer waits until it has tasks, and then makes one. */
static void await_work(worker *self)
{
    const weir_context *context = self->context;
    if (!weir_lifecycle_has_tasks(context->lifecycle, self->index)) {
        weir_bell_wait(self->bell, weir_now_ms() + IDLE_MS);
        return;
    }
    weir_error err;
    if (connect_loop(self, &err))
        return;
    if (!weir_failure_is_transient(&err) || weir_log_due(&self->pace))
        weir_failure_in_thread(context, &self->failures, &err);
    weir_cancel_sleep(context->cancel, RETRY_MS);
}

/* A task that is still wanted also leaves, and starts over, to take up new partitions or a
 * startpoint. */
static bool is_leaving(const worker *self, const weir_task *task)
{
    const weir_task_slot *slot = weir_task_slot_of(task);
    return slot->want != WEIR_WANT_RUN || slot->checkpoint->revision < self->revision;
}

/* A task is handed back only after its last commit has succeeded. Its claim may then be erased, and
 * the next owner has nobody to fence (docs/guarantee.md, rule 6). */
static bool give_up_tasks(worker *self)
{
    weir_run_loop *loop = &self->loop;
    bool committed = false;
    for (size_t i = loop->task_count; i-- > 0;) {
        weir_task *task = loop->tasks[i];
        if (!is_leaving(self, task))
            continue;
        if (!committed && !weir_run_loop_commit(loop))
            return false;
        committed = true;
        assert(!weir_task_is_dirty(task));
        weir_task_slot *slot = weir_task_slot_of(task);
        weir_task_free(task);
        loop->tasks[i] = loop->tasks[--loop->task_count];
        weir_log(self->context->logger, WEIR_LOG_INFO, "task %u is given up", slot->task);
        weir_offset_committer_release(self->context->offsets, slot->task, false);
        post(self, WEIR_TASK_EVENT_WORK_DONE, slot->task);
    }
    return true;
}

static bool adopt_tasks(worker *self)
{
    const weir_context *context = self->context;
    weir_run_loop *loop = &self->loop;
    size_t first = loop->task_count;
    bool unwritten = false;
    if (!weir_run_loop_is_dirty(loop))
        loop->opened_ms = weir_now_ms();
    weir_work_batch batch = {.thread = WEIR_THREAD_WORKER, .worker = self->index};
    while (weir_lifecycle_take_work(context->lifecycle, &batch, 0) && batch.count) {
        loop->tasks = weir_reserve(loop->tasks, &loop->task_capacity,
                                   loop->task_count + batch.count, sizeof(weir_task *));
        for (size_t i = 0; i < batch.count; i++) {
            batch.slots[i]->behind = false;
            weir_task *task = weir_task_new(context, batch.slots[i], &loop->shared);
            loop->tasks[loop->task_count++] = task;
            const weir_position *at;
            if (weir_task_error(task, &at))
                return false;
            unwritten |= batch.slots[i]->checkpoint->unwritten;
        }
    }
    /* A new task commits its starting offsets before it reads. Otherwise "upcoming" would mean a
     * later offset after a crash. */
    if (unwritten && !weir_run_loop_commit(loop))
        return false;
    for (size_t i = first; i < loop->task_count; i++) {
        weir_task *task = loop->tasks[i];
        if (!weir_task_start_reading(task))
            return false;
        loop->shared.visit_ms = 0;
        weir_task_slot *slot = weir_task_slot_of(task);
        weir_task_slot_committed(context, slot);
        post(self, WEIR_TASK_EVENT_BEGUN, slot->task);
        weir_task_publish(task);
        weir_log(context->logger, WEIR_LOG_INFO, "task %u is running", slot->task);
    }
    return true;
}

/* After the process was frozen, restarts every source, which then checks that its topic was not
 * recreated. A restart discards what has been fetched, so a slow commit is not a freeze. */
static bool check_sources_after_freeze(worker *self)
{
    int64_t now_ms = weir_rough_now_ms();
    bool frozen = now_ms - self->awake_ms > FREEZE_MS &&
                  weir_profiler_froze_since(self->context->profiler, self->awake_ms);
    self->awake_ms = now_ms;
    for (size_t i = 0; frozen && i < self->loop.task_count; i++)
        if (!weir_task_start_reading(self->loop.tasks[i]))
            return false;
    return true;
}

static bool answer_query(worker *self)
{
    weir_run_loop *loop = &self->loop;
    weir_requests *requests = self->context->requests;
    uint32_t sought = weir_requests_queried_task(requests);
    size_t first = 0;
    while (first < loop->task_count && sought != WEIR_ANY_TASK &&
           weir_task_slot_of(loop->tasks[first])->task != sought)
        first++;
    size_t end = sought == WEIR_ANY_TASK ? loop->task_count : first + 1;
    const weir_query *query =
        end <= loop->task_count ? weir_requests_take_query(requests, self->index, sought) : NULL;
    if (!query)
        return true;
    /* Only a commit that holds a checkpoint proves that the tasks are still ours. One is enough, as
     * whoever takes any of them over fences the producer that they share. */
    if (first < end)
        weir_task_mark_dirty(loop->tasks[first]);
    bool ok = weir_run_loop_commit(loop);
    for (size_t i = first; ok && i < end; i++)
        ok = weir_task_answer(loop->tasks[i], query);
    weir_requests_answer(requests, ok);
    return ok;
}

/* Passes a drain on to the tasks. Taking a task over reads the coordinator topic to its end, so a
 * task that was drained on another processor reads nothing more here. */
static void follow_drain(worker *self)
{
    weir_job *job = self->context->job;
    WEIR_SNAPSHOT(metadata, weir_job_metadata_log(job));
    weir_drain_request drain = weir_drain_current(weir_job_drain(job), metadata);
    for (size_t i = 0; drain.token && i < self->loop.task_count; i++)
        weir_task_end_input(self->loop.tasks[i], &drain);
}

static bool is_waiting(const weir_run_loop *loop)
{
    for (size_t i = 0; i < loop->task_count; i++)
        if (weir_task_is_waiting(loop->tasks[i]))
            return true;
    return false;
}

static bool heed_news(worker *self)
{
    weir_run_loop *loop = &self->loop;
    self->idle_round = weir_requests_idle_round(self->context->requests, self->index);
    self->revision = weir_job_revision(self->context->job);
    if (!adopt_tasks(self) || !give_up_tasks(self))
        return false;
    follow_drain(self);
    if (self->idle_round)
        weir_run_loop_hurry(loop);
    if (is_waiting(loop))
        loop->shared.visit_ms = 0;
    return answer_query(self);
}

static void publish_if_due(worker *self)
{
    if (self->awake_ms < self->publish_ms)
        return;
    self->publish_ms = self->awake_ms + PUBLISH_MS;
    for (size_t i = 0; i < self->loop.task_count; i++)
        weir_task_publish(self->loop.tasks[i]);
    weir_stats_publish_counters(self->context->stats, self->index, self->loop.shared.counters);
}

static bool work(worker *self)
{
    weir_run_loop *loop = &self->loop;
    uint64_t news = weir_job_news(self->context->job);
    if (weir_lifecycle_take_news(self->context->lifecycle, self->index) || news != self->news) {
        self->news = news;
        if (!heed_news(self))
            return false;
    }
    int64_t idle_ms = 0;
    if (!check_sources_after_freeze(self) || !weir_run_loop_step(loop, &idle_ms))
        return false;
    publish_if_due(self);
    if (idle_ms && self->idle_round && !is_waiting(loop) && (!loop->some_behind || loop->blocked) &&
        !weir_end_query_is_busy(loop->shared.end_query)) {
        if (weir_run_loop_is_dirty(loop))
            return weir_run_loop_commit(loop);
        weir_requests_note_idle(self->context->requests, self->index, self->idle_round,
                                loop->task_count);
        self->idle_round = 0;
    }
    if (idle_ms)
        weir_bell_wait(self->bell, idle_ms);
    return true;
}

static void report_error(worker *self)
{
    weir_run_loop *loop = &self->loop;
    /* Its tasks are about to start over, so it is not idle whatever it said before. */
    weir_requests_idle_round(self->context->requests, self->index);
    for (size_t i = 0; i < loop->task_count; i++) {
        const weir_position *at;
        const weir_error *err = weir_task_error(loop->tasks[i], &at);
        if (err) {
            weir_task_slot *slot = weir_task_slot_of(loop->tasks[i]);
            weir_failure_in_task(self->context, weir_task_failure(loop->tasks[i]), &slot->failures,
                                 err);
            weir_run_loop_note_error(loop, err);
            return;
        }
    }
    weir_error err = loop->error;
    weir_error_wrap(&err, "worker %u", self->index);
    weir_failure_in_thread(self->context, &self->failures, &err);
    weir_run_loop_note_error(loop, &loop->error);
}

/* After an error the transaction's outcome may be unknown. So the worker discards all uncommitted
 * work, hands its tasks back as lost, and fences its own producer. That ends the open transaction,
 * which would block every read_committed reader (docs/guarantee.md, rule 7). */
static void retire(worker *self)
{
    const weir_context *context = self->context;
    weir_run_loop *loop = &self->loop;
    for (size_t i = 0; i < loop->task_count; i++) {
        weir_task_slot *slot = weir_task_slot_of(loop->tasks[i]);
        weir_task_free(loop->tasks[i]);
        for (size_t store = 0; store < context->config->plan->store_count; store++)
            weir_kv_rollback(slot->stores[store]);
        weir_task_slot_publish_position(context, slot);
    }
    loop->task_count = 0;
    weir_producer_id id = loop->shared.transaction->id;
    weir_transaction_free(loop->shared.transaction);
    loop->shared.transaction = NULL;
    post(self, WEIR_TASK_EVENT_PRODUCER_RETIRED, 0);

    weir_error err;
    while (!context->cancel->set && !weir_cluster_fence(context->cluster, id.text, &err)) {
        if (weir_log_due(&self->pace))
            weir_log(context->logger, WEIR_LOG_WARN, "worker %u: fence its old producer: %s",
                     self->index, err.message);
        if (!weir_failure_is_transient(&err))
            break;
        weir_cancel_sleep(context->cancel, RETRY_MS);
    }
    post(self, WEIR_TASK_EVENT_PRODUCER_FENCED, 0);
}

void *weir_worker_run(void *argument)
{
    const weir_worker_start *start = argument;
    const weir_context *context = start->context;
    worker self = {.context = context,
                   .index = start->index,
                   .bell = weir_lifecycle_bell(context->lifecycle, start->index),
                   .loop = {.context = context, .worker = start->index}};
    self.loop.shared.bell = self.bell;
    self.loop.shared.end_query = weir_end_query_new(context, self.bell);
    self.loop.shared.running = weir_profiler_attach(context->profiler, start->index);
    self.loop.shared.counters =
        weir_alloc(context->config->plan->graph->counter_count, sizeof(uint64_t));
    while (!context->cancel->set) {
        weir_wait_if_halted();
        if (!self.loop.shared.transaction) {
            await_work(&self);
        } else if (!work(&self)) {
            weir_wait_if_halted();
            report_error(&self);
            retire(&self);
        }
    }
    if (self.loop.task_count)
        retire(&self);
    weir_transaction_free(self.loop.shared.transaction);
    weir_consumer_free(self.loop.shared.consumer);
    weir_consumer_free(self.loop.shared.second_consumer);
    weir_end_query_free(self.loop.shared.end_query);
    free(self.loop.shared.counters);
    free(self.loop.tasks);
    return NULL;
}
