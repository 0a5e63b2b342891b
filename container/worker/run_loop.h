/* The loop that runs one worker's tasks: it reads a batch, has its task process it, commits when a
 * commit is due, and flushes the stores between commits.
 *
 * The consumer has one queue for all partitions, and a fetch can put ten thousand records of one
 * partition into it. A fast app works them off in place within milliseconds. With a slow app they
 * would hold up every other partition for a minute. So once the loop finds the app slow, it *reads
 * ahead*: it empties the queue into the tasks' backlogs, which stop fetching when they are full,
 * and gives the tasks short turns. The price is a copy of each record, and some repeated fetches.
 *
 * A job with event time behind a shuffle has a second consumer, for its shuffles and tables.
 * librdkafka starts each fetch one partition further on, and the first that has records fills the
 * answer. So the partition that follows a run of empty ones would get all their turns, and run far
 * ahead of the others. All that it read would wait in the stores for their watermarks.
 *
 * Tasks that wait for the replies to async calls are a slow app too. The loop reads ahead for them,
 * so that each task's calls are in flight while the others wait.
 *
 * After any error the worker must drop the tasks and the transaction. Threads: the worker's. */
#ifndef WEIR_CONTAINER_WORKER_RUN_LOOP_H
#define WEIR_CONTAINER_WORKER_RUN_LOOP_H
#include "container/task/task.h"
#include "container/worker/catch_up.h"
#include "container/worker/transaction_sizer.h"

typedef struct {
    const weir_context *context;
    uint32_t worker;
    weir_shared shared;
    weir_task **tasks;
    size_t task_count;
    size_t task_capacity;

    weir_transaction_sizer sizer;
    /* When work on the open transaction began. */
    int64_t opened_ms;
    weir_catch_up catch_up;
    /* The transaction's callbacks when its commit was last put off. */
    uint64_t callbacks_before;

    /* A task may have work left from its last turn. The search for it starts at `next_turn`. */
    bool some_behind;
    size_t next_turn;
    /* How often a consumer has been read. It tells whose turn it is. */
    size_t reads;
    /* The time spent processing, and the bytes processed, since the app's speed was last judged. */
    int64_t busy_ms;
    uint64_t busy_bytes;
    bool reading_ahead;
    /* Whether a task waits for slower ones, and when the tasks are next aligned in event time. */
    bool some_ahead;
    int64_t align_ms;

    /* When the stores are next flushed and expired, if there is no commit before then. */
    int64_t flush_ms;
    size_t next_to_flush;
    /* When silent inputs are next checked. */
    int64_t silence_ms;
    /* They are checked again once the questions that are under way have been answered. */
    bool checks_silence_again;
    /* A full disk keeps memory from being freed, so nothing is processed. */
    bool blocked;
    weir_log_pace disk_pace;
    /* The error that ended the loop, unless it is in one of the tasks. */
    weir_error error;
} weir_run_loop;

/* Call once `shared` has a new transaction. */
void weir_run_loop_begin(weir_run_loop *loop);
/* Does what is due, and processes one batch if there is one. If there was nothing to do, `idle_ms`
 * is the time to wait until, unless the bell rings first. Otherwise it is 0. */
bool weir_run_loop_step(weir_run_loop *loop, int64_t *idle_ms);
/* Commits now. */
bool weir_run_loop_commit(weir_run_loop *loop);
/* Call with the error that ended the loop. If the transaction ran out of time, this makes the next
 * attempt smaller, and says so in the log and the statistics. */
void weir_run_loop_note_error(weir_run_loop *loop, const weir_error *err);
/* Makes all periodic work due now. */
void weir_run_loop_hurry(weir_run_loop *loop);
bool weir_run_loop_is_dirty(const weir_run_loop *loop);
#endif
