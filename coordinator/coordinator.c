#include "coordinator/driver.h"

#include "base/memory.h"
#include "coordinator/lone.h"

struct weir_coordinator {
    weir_coordinator_options options;
    const weir_driver *driver;
    weir_mailbox *mailbox;
    pthread_t thread;
};

/* NULL for a driver that this build lacks. */
static const weir_driver *choose_driver(const weir_config *config)
{
    const weir_driver *zookeeper = NULL;
    const weir_driver *lone = &weir_lone_driver;
    return config->zk.connect ? zookeeper : lone;
}

static void *run(void *argument)
{
    weir_coordinator *coordinator = argument;
    const weir_coordinator_options *options = &coordinator->options;
    if (coordinator->driver) {
        coordinator->driver->run(coordinator, options, coordinator->mailbox);
    } else {
        weir_error err;
        weir_error_set(&err, WEIR_ERROR_FATAL, "this build has no such coordinator");
        options->listener.ended(options->listener.context, &err);
    }
    return NULL;
}

weir_coordinator *weir_coordinator_start(const weir_coordinator_options *options)
{
    weir_coordinator *coordinator = weir_alloc(1, sizeof *coordinator);
    coordinator->options = *options;
    coordinator->driver = choose_driver(options->config);
    coordinator->mailbox = weir_mailbox_new(options->task_count);
    coordinator->thread = weir_thread_start("coordinator", run, coordinator);
    return coordinator;
}

void weir_coordinator_report(weir_coordinator *coordinator, const weir_report *report)
{
    weir_mailbox_post_report(coordinator->mailbox, report);
}

void weir_coordinator_set_task_count(weir_coordinator *coordinator, uint32_t task_count)
{
    weir_mailbox_post_task_count(coordinator->mailbox, task_count);
}

void weir_coordinator_leave(weir_coordinator *coordinator)
{
    weir_mailbox_post_leave(coordinator->mailbox);
}

void weir_coordinator_free(weir_coordinator *coordinator)
{
    if (!coordinator)
        return;
    weir_mailbox_post_quit(coordinator->mailbox);
    pthread_join(coordinator->thread, NULL);
    weir_mailbox_free(coordinator->mailbox);
    free(coordinator);
}
