/* The commit cycle of one worker's tasks: read, process, commit, tend the stores.
 * After any error the cycle may only be abandoned. Threads: the worker's. */
#ifndef WEIR_CONTAINER_CYCLE_H
#define WEIR_CONTAINER_CYCLE_H
#include "container/frame.h"
#include "container/task.h"

typedef struct {
    const weir_context *context;
    weir_consumer *consumer;
    weir_outbox *outbox;
    weir_task **tasks;
    size_t task_count;
    size_t task_capacity;
    weir_frame_reader frame;

    /* When the next commit is due, if there is anything to commit. */
    int64_t commit_ms;
    /* When the stores are next looked after, if nothing is to be committed before. */
    int64_t tend_ms;
    size_t next_to_tend;
    /* A full disk keeps memory from being freed, so nothing is read. */
    bool blocked;
    weir_log_pace disk_pace;
    /* The error, unless it is in one of the tasks. */
    weir_error error;
} weir_cycle;

/* Does what is due, and processes one batch if there is one. If there was nothing to do, `idle_ms`
 * is when there next will be, unless the bell rings first; else it is 0. */
bool weir_cycle_step(weir_cycle *cycle, int64_t *idle_ms);
/* Commits now. */
bool weir_cycle_commit(weir_cycle *cycle);
#endif
