/* What the coordinator and the container say to each other. Each message is the whole truth, not a
 * change, so only the latest matters. The sender owns the arrays, which are in task order; the
 * receiver copies them. */
#ifndef WEIR_JOB_ASSIGNMENT_H
#define WEIR_JOB_ASSIGNMENT_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Down: run these tasks, follow those, and give up the rest. */
typedef struct {
    /* Rises with each assignment, from 1. */
    uint64_t serial;
    const uint32_t *run;
    size_t run_count;
    const uint32_t *follow;
    size_t follow_count;
    /* Rule 8. A task lost in the report's loss number N is claimed again only once this is at least
     * N, meaning that `run` was checked against the confirmed model after that report came. */
    uint64_t losses_checked;
    /* That check could not be made, for ZooKeeper is out of reach. A lost task is then claimed
     * again only if this process's claim on it is still the newest. `losses_checked` rises all the
     * same, and another assignment follows once the check has been made. */
    bool unverified;
} weir_assignment;

typedef enum {
    /* State that is not kept up. */
    WEIR_HOLDING_ON_DISK,
    /* Followed, and still behind. */
    WEIR_HOLDING_FOLLOWING,
    /* Followed, and so near the changelog's end that a take-over would be quick. */
    WEIR_HOLDING_CAUGHT_UP,
    /* Owned but not running yet: being claimed or restored, or lost and waiting for rule 8. */
    WEIR_HOLDING_STARTING,
    /* Owned and running, or being given up. */
    WEIR_HOLDING_RUNNING,
} weir_holding_state;

typedef struct {
    uint32_t task;
    weir_holding_state state;
    /* How current the local state is: the sum of the changelog offsets that it has reached. The
     * difference between two holders is the most records that the lesser has to restore. It
     * must not drop while a task starts: an owner that seems far behind loses the task. */
    int64_t position;
} weir_holding;

/* Up: what is held here. Sent at once when anything but a position changes, else every second or
 * so. A task is released once a report that has seen the assignment no longer shows it owned. */
typedef struct {
    /* The serial of the latest assignment seen; 0 before the first. */
    uint64_t serial;
    const weir_holding *holdings;
    size_t holding_count;
    /* How often tasks were lost through an error (rule 7). */
    uint64_t losses;
} weir_report;
#endif
