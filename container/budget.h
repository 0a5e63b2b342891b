/* Shares `job.container.memory.mb` out among the Kafka clients' queues, the workers' buffers and
 * the stores, and chooses the number of workers. The limit covers the whole process. */
#ifndef WEIR_CONTAINER_BUDGET_H
#define WEIR_CONTAINER_BUDGET_H
#include "config/config.h"

enum { WEIR_STATE_UPDATERS = 3 };

typedef struct {
    uint32_t workers;
    /* For each worker: its one or two consumers, and the memory of each. */
    uint32_t consumers;
    size_t consumer_bytes;
    size_t producer_bytes;
    size_t shuffle_bytes;
    size_t backlog_bytes;
    /* For each state updater. */
    size_t updater_bytes;
    /* For all stores together. */
    size_t storage_bytes;
    /* The most files and sockets that may be open at once. */
    size_t files;
} weir_budget;

/* Plans for the worst case, in which all `task_count` tasks come to this processor. If the budget
 * is too small, fails with WEIR_ERROR_USAGE and names the smallest that will do. Does the same if
 * the hard limit on open files is too low. */
bool weir_budget_plan(const weir_config *config, uint32_t task_count, uint32_t cores,
                      weir_budget *budget, weir_error *err);
#endif
