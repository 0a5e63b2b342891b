/* A worker is a thread that runs several tasks on its consumers and one transactional producer, and
 * commits them together. It adopts the tasks that have been restored for it, and gives up those
 * that are no longer wanted. run_loop.h does the processing in between. */
#ifndef WEIR_CONTAINER_WORKER_WORKER_H
#define WEIR_CONTAINER_WORKER_WORKER_H
#include "container/context.h"

typedef struct {
    const weir_context *context;
    uint32_t index;
} weir_worker_start;

/* The thread's body. It takes a weir_worker_start, and ends once the job's weir_cancel is set. */
void *weir_worker_run(void *argument);
#endif
