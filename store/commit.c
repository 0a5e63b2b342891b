/* A store's part in a commit: it writes its changed keys to the changelog, and marks them as
 * committed once the transaction has succeeded. */
#include "store/internal.h"

bool weir_kv_has_changes(const weir_kv *kv)
{
    return kv->cache.uncommitted.count > 0;
}

void weir_kv_each_change(weir_kv *kv,
                         void (*visit)(void *context, weir_bytes key, weir_bytes value),
                         void *context)
{
    const weir_list *changes = &kv->cache.uncommitted;
    for (size_t i = 0; i < changes->count; i++) {
        const weir_entry *entry = weir_list_at(changes, i);
        if (!weir_entry_is(entry, WEIR_ENTRY_GARBAGE | WEIR_ENTRY_UNDONE))
            visit(context, weir_entry_key(entry), weir_entry_value(entry));
    }
}

/* A time of 0 has the producer date the record, which costs less. That is close enough for a key
 * that was just written, unless it expires. */
static int64_t changelog_time(const weir_kv *kv, const weir_entry *entry, int64_t wall_ms)
{
    enum { JUST_NOW_MS = 2000 };
    bool is_new = entry->time_ms <= wall_ms && entry->time_ms > wall_ms - JUST_NOW_MS;
    return is_new && !kv->options.ttl_ms ? 0 : WEIR_MAX(entry->time_ms, 1);
}

bool weir_kv_write_changes(weir_kv *kv, weir_topic_writer *changelog, weir_error *err)
{
    const weir_list *changes = &kv->cache.uncommitted;
    weir_record record = {0};
    int64_t wall_ms = weir_wall_ms();
    for (size_t i = 0; i < changes->count; i++) {
        const weir_entry *entry = weir_list_at(changes, i);
        if (weir_entry_is(entry, WEIR_ENTRY_GARBAGE) ||
            !weir_entry_is(entry, WEIR_ENTRY_LIVE | WEIR_ENTRY_LOGGED))
            continue;
        record.key = weir_changelog_encode(&kv->prefix, weir_entry_key(entry), &kv->record_key);
        record.value = weir_entry_value(entry);
        record.time_ms = changelog_time(kv, entry, wall_ms);
        if (!weir_topic_writer_write(changelog, (int32_t)kv->options.task, &record, err))
            return weir_kv_failed(kv, err);
        kv->written++;
    }
    return true;
}

int64_t weir_kv_position(const weir_kv *kv)
{
    return kv->progress.position + kv->written;
}

void weir_kv_mark_committed(weir_kv *kv, weir_entry *entry)
{
    weir_entry_set(entry, WEIR_ENTRY_LOGGED, weir_entry_is(entry, WEIR_ENTRY_LIVE));
    if (!weir_entry_is(entry, WEIR_ENTRY_LIVE | WEIR_ENTRY_STORED))
        weir_cache_remove(&kv->cache, entry);
    else
        weir_kv_mark_unsaved(kv, entry);
}

bool weir_kv_committed(weir_kv *kv, int64_t reached, int64_t began_wall_ms)
{
    weir_list *changes = &kv->cache.uncommitted;
    for (size_t i = 0; i < changes->count; i++) {
        weir_entry *entry = weir_list_at(changes, i);
        weir_entry_set(entry, WEIR_ENTRY_UNCOMMITTED | WEIR_ENTRY_UNDONE, false);
        if (!weir_entry_is(entry, WEIR_ENTRY_GARBAGE))
            weir_kv_mark_committed(kv, entry);
    }
    changes->count = 0;
    kv->last_read = NULL;
    weir_multi_get_reset(kv);
    bool in_place = !kv->written || reached >= weir_kv_position(kv);
    /* Only a commit that wrote records proves that the state is current. Otherwise the transaction
     * may have been empty, and an empty one succeeds even for a fenced producer. */
    if (kv->written)
        kv->progress = (weir_progress){WEIR_MAX(weir_kv_position(kv), reached), began_wall_ms};
    kv->written = 0;
    return in_place;
}
