/* A running task: an instance of the app, with its stores and sources, on one worker.
 * Threads: the worker's. */
#ifndef WEIR_CONTAINER_TASK_H
#define WEIR_CONTAINER_TASK_H
#include "base/bytes.h"
#include "container/outbox.h"
#include "container/source.h"

/* What the app may do in the callback that runs. */
typedef enum {
    WEIR_ALLOW_ALL,
    WEIR_ALLOW_SENDS,
    WEIR_ALLOW_NOTHING,
} weir_allowed;

struct weir_store {
    weir_task *task;
    weir_kv *kv;
    const weir_store_spec *spec;
};

/* One of the two is set. */
struct weir_stream {
    weir_task *task;
    const weir_output *output;
    weir_shuffler *shuffler;
};

struct weir_task {
    const weir_context *context;
    const weir_plan *plan;
    weir_slot *slot;
    weir_outbox *outbox;
    void *state;
    weir_store *stores;
    weir_stream *outputs;
    weir_stream *shuffles;
    weir_source *sources;

    /* The record being processed, or NULL. */
    const weir_record *record;
    /* What is sent takes these from the record being processed, or else from the last one. */
    int64_t time_ms;
    int32_t partition;
    weir_allowed allowed;
    /* Those still open, which end with the callback. */
    weir_cursor *cursors;
    /* What the app is given once the task has failed, so that it need check nothing. */
    weir_store no_store;
    weir_stream no_stream;
    void **spares;
    size_t spare_count;
    size_t spare_capacity;
    /* It has read or sent something since the last commit. */
    bool moved;

    /* The first error; nothing is allowed after it. `failed_at.topic` is NULL without a record. */
    weir_error error;
    weir_position failed_at;
};

static inline bool weir_task_failed(const weir_task *task)
{
    return task->error.kind != WEIR_ERROR_NONE;
}

/* Each function below that returns false has left its error in the task. */

/* Runs the app's `init`, which may fail the task. The arguments outlive it. */
weir_task *weir_task_new(const weir_context *context, weir_slot *slot, weir_outbox *outbox);
/* Stops its feeds, and runs the app's `close`. The slot keeps its stores. */
void weir_task_free(weir_task *task);
/* Fails the task with `task->error`, just set, at the record being processed. Returns false. */
bool weir_task_note_failure(weir_task *task);

bool weir_task_start_reading(weir_task *task, weir_consumer *consumer);
/* Gives records to `receive` until one fails, the time is up, or memory is short; but at least one.
 * Returns how many were processed. */
size_t weir_task_process(weir_task *task, weir_record_fn *receive, const weir_record *records,
                         size_t count, int64_t deadline_ms);
bool weir_task_is_crowded(const weir_task *task);
bool weir_task_is_dirty(const weir_task *task);
/* Sets its stores' time, and deletes some keys that have expired. */
bool weir_task_expire(weir_task *task, int64_t wall_ms);

/* Adds its changes and its checkpoint to the worker's transaction. */
bool weir_task_prepare_commit(weir_task *task);
void weir_task_committed(weir_task *task, int64_t began_wall_ms);

/* Closes the cursors that a callback left open. */
void weir_task_close_cursors(weir_task *task);
#endif
