#include "cli/tools/store_copy.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "kafka/bounds_table.h"
#include "store/changelog.h"

enum {
    /* The sorter's part of job.container.memory.mb. Its buffer may double as it grows, and the
     * Kafka clients need the rest. */
    MEMORY_DIVISOR = 4,
    /* How often the copy commits, and prints how far it has got. */
    COMMIT_MS = 3000,
    SHOWN_KEY_BYTES = 48,
};

/* A value of the key at hand, and the task that it goes to. */
typedef struct {
    int32_t target;
    weir_store_entry entry;
} placed;

struct weir_store_copy {
    weir_store_copy_options options;
    weir_key_prefix prefix;
    weir_sorter *sorter;
    weir_topic_writer *writer;
    int64_t due_ms;
    uint64_t records_read;
    uint64_t records_done;
    uint64_t entries_written;

    /* The key at hand: the last record of the task whose records are being gone through, and what
     * the tasks before it have left. Their bytes are in `last_bytes` and in the arena. */
    weir_store_entry last;
    weir_buffer last_bytes;
    placed *values;
    size_t value_count;
    size_t value_capacity;
    weir_arena arena;
    weir_buffer encoded;
};

weir_shown_key weir_show_key(weir_bytes key)
{
    weir_shown_key shown;
    weir_buffer text = {0};
    weir_append_escaped(&text, (weir_bytes){key.data, WEIR_MIN(key.size, SHOWN_KEY_BYTES)},
                        WEIR_ESCAPE_TERMINAL);
    snprintf(shown.text, sizeof shown.text, "\"%.*s%s\"", (int)text.size,
             (const char *)weir_buffer_bytes(&text).data, key.size > SHOWN_KEY_BYTES ? "..." : "");
    weir_buffer_free(&text);
    return shown;
}

weir_store_copy *weir_store_copy_new(const weir_store_copy_options *options)
{
    weir_store_copy *copy = weir_alloc(1, sizeof *copy);
    weir_id job_uuid = weir_job_uuid(options->seizure->job);
    copy->options = *options;
    copy->prefix = weir_changelog_prefix(&job_uuid);
    copy->sorter = weir_sorter_new(options->remote->config->memory_bytes / MEMORY_DIVISOR);
    copy->due_ms = weir_now_ms() + COMMIT_MS;
    return copy;
}

void weir_store_copy_free(weir_store_copy *copy)
{
    weir_sorter_free(copy->sorter);
    weir_buffer_free(&copy->last_bytes);
    weir_buffer_free(&copy->encoded);
    weir_arena_free(&copy->arena);
    free(copy->values);
    free(copy);
}

static bool is_due(weir_store_copy *copy)
{
    if (weir_rough_now_ms() < copy->due_ms)
        return false;
    copy->due_ms = weir_now_ms() + COMMIT_MS;
    return true;
}

/* ---- Reading ---- */

/* The read of one old task's partition. */
typedef struct {
    weir_store_copy *copy;
    const weir_range *range;
} old_task;

static bool add_batch(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    const old_task *old = context;
    weir_store_copy *copy = old->copy;
    *enough = false;
    for (size_t i = 0; i < batch->count && batch->records[i].offset < old->range->to; i++) {
        const weir_record *record = &batch->records[i];
        weir_store_entry entry = {record->key.data ? record->key : weir_text(""), record->value,
                                  WEIR_MAX(record->time_ms, 0), (uint32_t)old->range->partition};
        if (!copy->options.from_samza &&
            !weir_changelog_decode(&copy->prefix, record, &entry.key, err))
            return false;
        if (!weir_sorter_add(copy->sorter, &entry, err))
            return false;
        copy->records_read++;
    }
    if (is_due(copy))
        weir_tools_say(copy->options.to, "store %s: %" PRIu64 " changelog records are read",
                       copy->options.store->name, copy->records_read);
    return true;
}

bool weir_store_copy_read(weir_store_copy *copy, const char *topic, int32_t partitions,
                          const int64_t *ends, weir_error *err)
{
    weir_remote_job *remote = copy->options.remote;
    weir_bounds_table table = {.cluster = remote->cluster};
    weir_range *ranges = weir_alloc((size_t)partitions, sizeof *ranges);
    old_task *tasks = weir_alloc((size_t)partitions, sizeof *tasks);
    bool ok = weir_bounds_table_fetch_topic(&table, topic, partitions, err);
    for (int32_t i = 0; ok && i < partitions; i++) {
        weir_bounds bounds = {0};
        ok = weir_bounds_table_get(&table, topic, i, &bounds, err);
        int64_t end = ends ? WEIR_MIN(ends[i], bounds.high) : bounds.high;
        tasks[i] = (old_task){copy, &ranges[i]};
        ranges[i] = (weir_range){topic, i, bounds.low, end, add_batch, &tasks[i]};
    }
    ok = ok && weir_consumer_read_ranges(remote->consumer, ranges, (size_t)partitions, err);
    free(tasks);
    free(ranges);
    weir_bounds_table_free(&table);
    return ok;
}

/* ---- Writing ---- */

/* Combines the last record with a value that goes to the same task. */
static bool merge(weir_store_copy *copy, placed *held, const weir_store_entry *entry,
                  weir_error *err)
{
    const weir_store_spec *store = copy->options.store;
    weir_bytes merged = {0};
    if (store->merge && !copy->options.replicated)
        merged =
            store->merge(store->context, &copy->arena, entry->key, held->entry.value, entry->value);
    if (!merged.data && !copy->options.replicated && held->target != WEIR_EVERY_TASK)
        return weir_error_set(err, WEIR_ERROR_FATAL,
                              "tasks %u and %u both hold the key %s in store %s, and the app "
                              "cannot merge their values; "
                              "give the store a `merge` function, or the operator's fold one, or "
                              "start the store empty",
                              held->entry.task, entry->task, weir_show_key(entry->key).text,
                              store->name);
    if (merged.data)
        held->entry.value = merged;
    else if (entry->time_ms > held->entry.time_ms)
        held->entry.value = entry->value;
    held->entry.time_ms = WEIR_MAX(held->entry.time_ms, entry->time_ms);
    return true;
}

/* Takes `last` as its task's final value of the key. */
static bool place_last(weir_store_copy *copy, weir_error *err)
{
    placed value = {.entry = copy->last};
    if (!value.entry.value.data)
        return true;
    value.entry.value.data = weir_arena_text(&copy->arena, value.entry.value);
    if (!copy->options.place(copy->options.context, &value.entry, &value.target, err))
        return false;
    for (size_t i = 0; i < copy->value_count; i++)
        if (copy->values[i].target == value.target)
            return merge(copy, &copy->values[i], &value.entry, err);
    copy->values =
        weir_reserve(copy->values, &copy->value_capacity, copy->value_count + 1, sizeof value);
    copy->values[copy->value_count++] = value;
    return true;
}

static bool write_key(weir_store_copy *copy, weir_error *err)
{
    weir_record record = {.key =
                              weir_changelog_encode(&copy->prefix, copy->last.key, &copy->encoded)};
    for (size_t i = 0; i < copy->value_count; i++) {
        const placed *value = &copy->values[i];
        bool everywhere = value->target == WEIR_EVERY_TASK;
        int32_t end = everywhere ? (int32_t)copy->options.task_count : value->target + 1;
        record.value = value->entry.value;
        record.time_ms = value->entry.time_ms;
        for (int32_t task = everywhere ? 0 : value->target; task < end;
             task++, copy->entries_written++)
            if (!weir_topic_writer_write(copy->writer, task, &record, err))
                return false;
    }
    copy->value_count = 0;
    weir_arena_clear(&copy->arena);
    return true;
}

static void keep_as_last(weir_store_copy *copy, const weir_store_entry *entry)
{
    copy->last = *entry;
    weir_buffer_set(&copy->last_bytes, entry->key);
    weir_buffer_append(&copy->last_bytes, entry->value);
    copy->last.key.data = copy->last_bytes.data;
    if (entry->value.data)
        copy->last.value.data = copy->last_bytes.data + entry->key.size;
}

/* Takes the next record in the sorter's order. A null key marks the end. */
static bool take(weir_store_copy *copy, const weir_store_entry *entry, weir_error *err)
{
    bool same_key = entry->key.data && weir_bytes_equal(entry->key, copy->last.key);
    if (copy->last.key.data && !(same_key && entry->task == copy->last.task) &&
        !(place_last(copy, err) && (same_key || write_key(copy, err))))
        return false;
    if (!entry->key.data)
        return true;
    keep_as_last(copy, entry);
    copy->records_done++;
    if (!is_due(copy))
        return true;
    weir_tools_say(copy->options.to, "store %s: %" PRIu64 "%% is written",
                   copy->options.store->name, 100 * copy->records_done / (copy->records_read + 1));
    return weir_producer_commit(copy->options.seizure->producer, err);
}

bool weir_store_copy_write(weir_store_copy *copy, weir_error *err)
{
    weir_producer *producer = copy->options.seizure->producer;
    copy->writer = weir_producer_writer(producer, copy->options.changelog, err);
    weir_store_entry entry = {.key = weir_text("")};
    bool ok = copy->writer;
    while (ok && entry.key.data)
        ok = weir_sorter_next(copy->sorter, &entry, err) && take(copy, &entry, err);
    if (!ok || !weir_producer_commit(producer, err))
        return false;
    weir_tools_say(copy->options.to, "store %s is copied, with %" PRIu64 " entries",
                   copy->options.store->name, copy->entries_written);
    return true;
}
