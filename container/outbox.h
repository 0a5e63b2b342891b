/* A worker's producer, with its ways to each of the job's topics. Threads: the worker's. */
#ifndef WEIR_CONTAINER_OUTBOX_H
#define WEIR_CONTAINER_OUTBOX_H
#include "container/context.h"
#include "container/shuffler.h"

typedef struct {
    weir_sink *sink;
    int32_t partitions;
} weir_output;

/* The arrays follow the plan's order. */
typedef struct {
    weir_producer_id id;
    weir_producer *producer;
    weir_sink *checkpoints;
    weir_output outputs[WEIR_PLAN_LIMIT];
    weir_sink *changelogs[WEIR_PLAN_LIMIT];
    weir_shuffler *shufflers[WEIR_PLAN_LIMIT];
} weir_outbox;

/* Well above the commit interval, yet short: a dead worker's transaction stalls readers that long,
 * unless someone fences it first. */
int32_t weir_transaction_timeout_ms(const weir_config *config);

/* Rule 1: a producer with an id of its own, initialised. */
weir_outbox *weir_outbox_new(const weir_context *context, weir_error *err);
/* Drops what is uncommitted, but aborts nothing. Accepts NULL. */
void weir_outbox_free(weir_outbox *outbox);

/* Flushes the shuffles, and commits the transaction. */
bool weir_outbox_commit(weir_outbox *outbox, const weir_context *context, weir_error *err);
#endif
