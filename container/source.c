#include "container/source.h"

#include <inttypes.h>

bool weir_source_start(weir_source *source, weir_consumer *consumer, weir_error *err)
{
    const weir_source_mark *mark = source->mark;
    if (mark->kind == WEIR_SOURCE_UNREAD)
        return true;
    weir_source_stop(source);
    source->verified = mark->last_offset < mark->low;
    int64_t offset = source->verified ? mark->next_offset : mark->last_offset;
    source->feed = weir_feed_start(consumer, mark->topic, mark->partition, offset, source, err);
    return source->feed;
}

void weir_source_stop(weir_source *source)
{
    weir_feed_stop(source->feed);
    source->feed = NULL;
}

bool weir_source_skip_known(weir_source *source, weir_batch *batch, weir_error *err)
{
    const weir_source_mark *mark = source->mark;
    if (source->verified)
        return true;
    /* Between the last record read and the next offset, there were only markers. An absent record
     * proves nothing, as compaction may have taken it. */
    for (; batch->count && batch->records->offset < mark->next_offset;
         batch->records++, batch->count--) {
        if (batch->records->offset != mark->last_offset ||
            weir_fingerprint(batch->records) != mark->last_fingerprint)
            return weir_error_set(err, WEIR_ERROR_GAP,
                                  "topic %s was recreated: partition %d holds another record at "
                                  "offset %" PRId64 " than the job read there; start the job anew "
                                  "under another job.id",
                                  mark->topic, mark->partition, batch->records->offset);
    }
    source->verified = batch->next_offset >= mark->next_offset;
    return true;
}

void weir_source_pass(weir_source *source, const weir_record *record)
{
    source->mark->next_offset = record->offset + 1;
    source->mark->last_offset = record->offset;
    source->mark->last_fingerprint = weir_fingerprint(record);
}
