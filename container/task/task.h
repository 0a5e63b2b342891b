/* A running task: one instance of the app, with its stores and the partitions that it reads.
 *
 * A worker gives the task its batches, lets it run, and commits it together with its other tasks.
 * A function here that returns false has failed the task. Only weir_task_error and weir_task_free
 * are of use after that.
 * Threads: the worker's. */
#ifndef WEIR_CONTAINER_TASK_TASK_H
#define WEIR_CONTAINER_TASK_TASK_H
#include "container/input/source.h"
#include "container/lifecycle/task_slot.h"
#include "container/output/transaction.h"

/* What a worker's tasks share. Times are by weir_now_ms, and a task may bring them forward. */
typedef struct {
    /* `second_consumer` reads the shuffles and the tables. If it is NULL, `consumer` reads all. */
    weir_consumer *consumer;
    weir_consumer *second_consumer;
    weir_transaction *transaction;
    /* When the next commit is due, if there is anything to commit. */
    int64_t commit_ms;
    /* When the running task must pause, for that commit or because its turn is over. */
    int64_t pause_ms;
    /* The callbacks in the open transaction, and the approximate size of their records. A commit is
     * due once there are `callback_limit` of them. */
    uint64_t callbacks;
    uint64_t callback_limit;
    uint64_t bytes;
    /* When the tasks next get a turn even if no record has come. */
    int64_t visit_ms;
    weir_end_query *end_query;
    /* What the worker waits on. */
    weir_bell *bell;
    /* A task that must wait for a reply is to pause instead, so that others can run. */
    bool shares_waits;
    /* The worker's counters, which weir_graph describes, and its note for the profiler. */
    uint64_t *counters;
    uint32_t *running;
} weir_shared;

/* Runs the app's `init`, which may fail the task. The arguments outlive the result. */
weir_task *weir_task_new(const weir_context *context, weir_task_slot *slot, weir_shared *shared);
/* Stops reading, and runs the app's `close`. The slot keeps its stores. */
void weir_task_free(weir_task *task);
weir_task_slot *weir_task_slot_of(const weir_task *task);

/* Fails the task with a copy of the error. Returns false. */
bool weir_task_fail(weir_task *task, const weir_error *err);
/* NULL unless the task has failed. `*at` is then the record at fault, or NULL if there is none. */
const weir_error *weir_task_error(const weir_task *task, const weir_position **at);
/* What is to be recorded of that failure, but for its cause. */
weir_failure weir_task_failure(const weir_task *task);

/* Where in the app a thread is. */
typedef struct {
    /* Without a cause. */
    weir_failure failure;
    /* Such as "after shuffle" and its name. Both are NULL in an input's callback, and in `init`. */
    const char *part_kind;
    const char *part_name;
    /* Of the record; -1 if there is none. */
    int64_t time_ms;
    /* As in weir_task_slot. */
    int64_t poisons_offset;
} weir_site;

/* For the report of a crash: whether this thread is inside the app, and if so where. A signal
 * handler may call it. */
bool weir_running_site(weir_site *site);

/* ---- Reading and processing ---- */

/* Starts to read the partitions whose turn has come, or starts again after a freeze. */
bool weir_task_start_reading(weir_task *task);
/* Stops reading the inputs where the request says, and then ends each stage in turn. */
void weir_task_end_input(weir_task *task, const weir_drain_request *request);
/* Updates the clock that the app and the stores see. Call before each turn. */
void weir_task_read_clock(weir_task *task);

/* The task that a batch from a shared consumer is for. The batch must have an owner. */
weir_task *weir_task_of_batch(const weir_batch *batch);
/* Queues the batch in its task. `err` is NULL, or else the error of the read. */
bool weir_task_receive(const weir_batch *batch, const weir_error *err);
/* Fires timers and processes queued records until nothing more can be done. If it stops early
 * because a commit may be due, it sets `*paused` and wants another call. */
bool weir_task_run(weir_task *task, bool *paused);
/* Copies the records that are still queued, up to `backlog_bytes` in all, so that their batch may
 * end. Call after weir_task_run and before the consumer is read again. */
bool weir_task_hold(weir_task *task, size_t backlog_bytes);
/* Samples its event time, and returns what weir_pace_note does (container/time/alignment.h). */
int64_t weir_task_note_pace(weir_task *task, int64_t now_ms);
/* While a task is well ahead of `slowest_ms`, it fetches nothing from its inputs, except from
 * tables. Returns whether it is ahead. */
bool weir_task_align(weir_task *task, int64_t slowest_ms);
/* Checks whether silent inputs are really at their end. Call about twice a second. */
void weir_task_check_silence(weir_task *task);
/* Whether it has paused for the reply to a call, and that has not come. The bell rings for it. */
bool weir_task_awaits_reply(const weir_task *task);
/* Whether it waits after weir_postpone, or for slower tasks, or its event time waits for a check
 * for new partitions. The job wakes the workers when such a check has passed, and the task then
 * needs a turn. */
bool weir_task_is_waiting(const weir_task *task);

/* Answers a query about one of its stores. Call right after a commit. */
bool weir_task_answer(weir_task *task, const weir_query *query);
/* Publishes the task's statistics. */
void weir_task_publish(const weir_task *task);

/* ---- Committing ---- */

/* Memory is short and one of its stores holds more than its share, so a commit is due. */
bool weir_task_is_crowded(const weir_task *task);
/* Whether every input partition has more to read. Tables do not count. */
bool weir_task_lags_in_all_inputs(const weir_task *task);
/* The task has something to commit. */
bool weir_task_is_dirty(const weir_task *task);
/* Makes the task write a checkpoint in the next commit, even if nothing has changed. */
void weir_task_mark_dirty(weir_task *task);
/* Deletes some of the keys that have expired. */
bool weir_task_expire(weir_task *task);

/* Waits for the async calls that are in flight. Then adds its changelog records, its notes to the
 * shuffles and its checkpoint to the worker's transaction. */
bool weir_task_prepare_commit(weir_task *task);
/* Call once that transaction has committed. False if a changelog turned out to be too short; the
 * commit stands all the same. */
bool weir_task_committed(weir_task *task, int64_t began_wall_ms);
#endif
