/* One partition that a running task reads, and its place in it. Threads: the worker's. */
#ifndef WEIR_CONTAINER_SOURCE_H
#define WEIR_CONTAINER_SOURCE_H
#include "checkpoint/checkpoint.h"
#include "stream/consumer.h"

typedef struct {
    weir_task *task;
    /* In the task's checkpoint. */
    weir_source_mark *mark;
    weir_feed *feed;
    /* The record at the mark's last offset has been seen again, or can no longer be. */
    bool verified;
} weir_source;

/* Starts, or starts again, at the last record read, to see that it is still the same (rule 12).
 * The source is the owner of the feed's batches. */
bool weir_source_start(weir_source *source, weir_consumer *consumer, weir_error *err);
void weir_source_stop(weir_source *source);

/* Takes off the batch what was read before. WEIR_ERROR_GAP if that is not what it was then. */
bool weir_source_skip_known(weir_source *source, weir_batch *batch, weir_error *err);
/* The record, and all before it, have been processed. */
void weir_source_pass(weir_source *source, const weir_record *record);
#endif
