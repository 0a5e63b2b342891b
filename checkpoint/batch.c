#include "checkpoint/batch.h"

#include "base/bytes.h"
#include "job/metadata/json.h"

/* The last commit takes two offsets: its checkpoint and its marker. */
enum { WINDOW = 4, PATIENCE_MS = 2000 };

typedef struct {
    weir_partition_reader *reader;
    int64_t high;
    weir_buffer value;
    /* The read has passed the high watermark, and so the last stable offset too. */
    bool complete;
} tail;

static bool take_batch(const weir_batch *batch)
{
    tail *self = batch->owner;
    if (batch->count)
        weir_buffer_set(&self->value, batch->records[batch->count - 1].value);
    self->complete = batch->next_offset >= self->high;
    if (!self->complete && !batch->at_end)
        return false;
    weir_partition_reader_stop(self->reader);
    self->reader = NULL;
    return true;
}

static weir_checkpoint *parse_own(const tail *read, weir_id job_uuid, uint32_t task)
{
    weir_error ignored;
    weir_checkpoint *found = read->complete && read->value.size
                                 ? weir_checkpoint_parse(weir_buffer_bytes(&read->value), &ignored)
                                 : NULL;
    if (found && found->task == task && weir_same_id(&found->job_uuid, &job_uuid))
        return found;
    weir_checkpoint_free(found);
    return NULL;
}

void weir_checkpoints_read(weir_consumer *consumer, const weir_bounds_table *bounds,
                           const char *topic, weir_id job_uuid, weir_task_checkpoint *tasks,
                           size_t count)
{
    tail *tails = weir_alloc(count, sizeof *tails);
    size_t reading = 0;
    weir_error ignored;
    for (size_t i = 0; i < count && bounds->bounds; i++) {
        int32_t partition = (int32_t)tasks[i].task;
        weir_bounds ends;
        if (!weir_bounds_table_get(bounds, topic, partition, &ends, &ignored) ||
            ends.low == ends.high)
            continue;
        tails[i].high = ends.high;
        tails[i].reader = weir_partition_reader_start(consumer, topic, partition,
                                                      WEIR_MAX(ends.low, ends.high - WINDOW),
                                                      &tails[i], &ignored);
        reading += tails[i].reader != NULL;
    }
    for (weir_batch batch;
         reading && weir_consumer_await(consumer, PATIENCE_MS, &batch, &ignored) && batch.owner;)
        reading -= take_batch(&batch);
    for (size_t i = 0; i < count; i++) {
        weir_partition_reader_stop(tails[i].reader);
        tasks[i].checkpoint = parse_own(&tails[i], job_uuid, tasks[i].task);
        weir_buffer_free(&tails[i].value);
    }
    free(tails);
}
