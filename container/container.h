/* Runs the tasks that it is assigned, on threads of its own:
 *
 *   clerk     claims tasks and erases claims
 *   loaders   read checkpoints, restore and follow stores, save and close them
 *   workers   process records and commit
 *   mirror    copies offsets to the consumer group, and purges shuffles
 *   reporter  tells the listener what is held
 *
 * They share only the roster. Threads: any may call. */
#ifndef WEIR_CONTAINER_CONTAINER_H
#define WEIR_CONTAINER_CONTAINER_H
#include "job/assignment.h"
#include "job/job.h"

typedef struct weir_container weir_container;

/* Called from the container's threads, under no lock. They must not wait. */
typedef struct {
    void (*report)(void *context, const weir_report *report);
    /* The job cannot go on here (rule 14): stop the container. */
    void (*failed)(void *context, const weir_error *err);
    void *context;
} weir_container_listener;

/* `job` and `folder` outlive the container, which runs nothing until it is assigned tasks.
 * WEIR_ERROR_USAGE if the memory budget is too small for the job. */
weir_container *weir_container_new(weir_job *job, const char *folder, weir_error *err);
/* Starts the threads. The first report follows at once. */
void weir_container_start(weir_container *container, const weir_container_listener *listener);
void weir_container_assign(weir_container *container, const weir_assignment *assignment);

/* The committed offset of a partition that a task reads here; -1 if there is none. */
int64_t weir_container_position(weir_container *container, const char *topic, int32_t partition);

/* Commits and gives up every task and saves its state, as far as the deadline allows. Then sets the
 * job's weir_cancel and ends the threads. False if one is stuck in the app: nothing that the
 * container uses may then be freed. */
bool weir_container_stop(weir_container *container, int64_t deadline_ms);
/* Once stopped, or never started. Accepts NULL. */
void weir_container_free(weir_container *container);
#endif
