/* Brings a store up to date by replaying its changelog. Local state that is damaged, or that may
 * have missed a tombstone, is deleted first (docs/guarantee.md, rule 10). */
#include <assert.h>
#include <inttypes.h>

#include "store/internal.h"

enum {
    FIRST_REPORT_MS = 2000,
    REPORT_INTERVAL_MS = 10000,
    /* A restore from offset 0 is allowed at least this long before its state counts as stale.
     * Otherwise it could never finish on a changelog whose delete.retention.ms is near 0. */
    LEAST_RESTORE_MS = 60000,
    PREFETCHED_KEYS = 64,
};

typedef struct {
    weir_kv *kv;
    const weir_kv_restore_options *options;
    int64_t from;
    bool stale;
    bool stable;
} replay;

/* True if compaction may have removed a tombstone that the state has not seen. State that is only
 * one offset behind is safe, because a tombstone and its transaction marker take two. */
static bool is_stale(const weir_kv *kv, int64_t target, int64_t allowed_ms)
{
    return kv->progress.position > 0 && target - kv->progress.position > 1 &&
           llabs(weir_wall_ms() - kv->progress.proven_ms) >= allowed_ms;
}

static const char *reason_to_drop(const weir_kv *kv, int64_t target)
{
    if (kv->damaged)
        return "its files are damaged";
    if (kv->progress.position > target)
        return "it is ahead of the changelog's end";
    if (is_stale(kv, target, kv->options.tombstone_ms))
        return "it is older than the changelog keeps tombstones (delete.retention.ms)";
    return NULL;
}

static void report(replay *state, int64_t now_ms)
{
    weir_kv *kv = state->kv;
    int64_t done = kv->progress.position - kv->restore.from;
    int64_t left = state->options->target - kv->progress.position;
    if (now_ms < kv->restore.report_at_ms || done == 0 || left == 0)
        return;
    kv->restore.report_at_ms = now_ms + REPORT_INTERVAL_MS;
    kv->restore.reported = true;
    double seconds = (double)(now_ms - kv->restore.began_ms) / 1000;
    weir_log(kv->storage->options.logger, WEIR_LOG_INFO,
             "restoring store %s of task %" PRIu32 ": at offset %" PRId64 " of %" PRId64
             ", about %.0f s to go",
             kv->options.name, kv->options.task, kv->progress.position, state->options->target,
             seconds * (double)left / (double)done);
}

static bool apply(weir_kv *kv, const weir_record *records, size_t count, weir_error *err)
{
    assert(count > 0 && count <= PREFETCHED_KEYS);
    weir_record decoded[PREFETCHED_KEYS];
    for (size_t i = 0; i < count; i++)
        if (!weir_changelog_decode(&kv->prefix, &records[i], &decoded[i].key, err))
            return false;
    weir_kv_prefetch(kv, decoded, count);
    for (size_t i = 0; i < count; i++) {
        const weir_record *record = &records[i];
        weir_kv_mark_committed(kv,
                               weir_kv_assign(kv, decoded[i].key, record->value, record->time_ms));
        kv->progress.position = record->offset + 1;
    }
    return true;
}

static bool visit_batch(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    replay *state = context;
    weir_kv *kv = state->kv;
    const weir_kv_restore_options *options = state->options;
    /* Check again at each batch: the state ages during a restore, and the process may have been
     * frozen. */
    int64_t allowed_ms = WEIR_MAX(kv->options.tombstone_ms, state->from ? 0 : LEAST_RESTORE_MS);
    state->stale = is_stale(kv, options->target, allowed_ms);
    if (state->stale) {
        *enough = true;
        return true;
    }
    /* Ignore records past the target, so that a position beyond the high watermark always means
     * that the changelog has lost data. */
    size_t count = batch->count;
    while (count && batch->records[count - 1].offset >= options->target)
        count--;
    for (size_t at = 0; at < count; at += PREFETCHED_KEYS)
        if (!apply(kv, batch->records + at, WEIR_MIN(count - at, PREFETCHED_KEYS), err))
            return false;
    kv->progress.position =
        WEIR_MAX(kv->progress.position, WEIR_MIN(batch->next_offset, options->target));
    report(state, weir_now_ms());
    state->stable = options->until_stable && batch->at_end;
    *enough = state->stable || (options->interrupted && options->interrupted(options->context));
    return weir_kv_flush_in_bulk(kv, err);
}

static bool prepare(weir_kv *kv, int64_t target, weir_error *err)
{
    /* A save that failed has lost nothing, and any damage that it met is a reason to drop. */
    weir_kv_finish_save(kv, err);
    const char *reason = reason_to_drop(kv, target);
    if (reason && !weir_kv_drop(kv, reason, err))
        return weir_kv_failed(kv, err);
    if (kv->cold && !weir_reload_if_small(kv, err) &&
        (err->kind != WEIR_ERROR_DAMAGED || !weir_kv_drop(kv, err->message, err)))
        return weir_kv_failed(kv, err);
    kv->cold = false;
    return true;
}

static bool replay_to_target(replay *state, weir_error *err)
{
    weir_kv *kv = state->kv;
    int64_t began_wall_ms = weir_wall_ms();
    state->from = kv->progress.position;
    if (!kv->restore.began_ms || state->from <= kv->restore.from) {
        int64_t now_ms = weir_now_ms();
        kv->restore = (weir_restore_clock){state->from, now_ms, now_ms + FIRST_REPORT_MS, false};
    }
    if (state->from == 0)
        kv->progress.proven_ms = began_wall_ms;
    weir_range range = {.topic = kv->options.changelog,
                        .partition = (int32_t)kv->options.task,
                        .from = state->from,
                        .to = state->options->target,
                        .visit = visit_batch,
                        .context = state};
    if (state->options->ends_in_marker && range.from > 0 && range.from + 1 == range.to)
        range.from = kv->progress.position = range.to;
    if (!weir_consumer_read_range(state->options->consumer, &range, err))
        return weir_error_wrap(err, "restore store %s from partition %" PRId32 " of %s",
                               kv->options.name, range.partition, range.topic);
    if (kv->progress.position < range.to && !state->stable)
        return true;
    kv->progress.proven_ms = began_wall_ms;
    if (kv->restore.reported)
        weir_log(kv->storage->options.logger, WEIR_LOG_INFO,
                 "store %s of task %" PRIu32 " is restored, after %.1f s", kv->options.name,
                 kv->options.task, (double)(weir_now_ms() - kv->restore.began_ms) / 1000);
    kv->restore.began_ms = 0;
    /* Flush now, so that the worker does not have to pause for it when the task starts. */
    return weir_kv_flush(kv, err);
}

bool weir_kv_restore(weir_kv *kv, const weir_kv_restore_options *options, weir_error *err)
{
    replay state;
    do {
        state = (replay){.kv = kv, .options = options};
        if (!prepare(kv, options->target, err) || !replay_to_target(&state, err))
            return false;
    } while (state.stale && state.from > 0);
    return !state.stale ||
           weir_error_set(err, WEIR_ERROR_FAILED,
                          "restoring store %s took longer than %s keeps tombstones; raise that "
                          "topic's delete.retention.ms",
                          kv->options.name, kv->options.changelog);
}
