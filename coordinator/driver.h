/* What stands behind coordinator.h. coordinator.c owns the thread and the mailbox; a driver is the
 * loop that runs on that thread and calls the listener. */
#ifndef WEIR_COORDINATOR_DRIVER_H
#define WEIR_COORDINATOR_DRIVER_H
#include "coordinator/coordinator.h"
#include "coordinator/mailbox.h"

typedef struct {
    /* Returns once it has called the listener's `ended`, or has taken mail that says `quit`. */
    void (*run)(weir_coordinator *coordinator, const weir_coordinator_options *options,
                weir_mailbox *mailbox);
} weir_driver;

/* Takes the view, as what weir_coordinator_view gives from now on. */
void weir_coordinator_publish(weir_coordinator *coordinator, weir_view *view);
#endif
