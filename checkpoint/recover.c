#include "checkpoint/recover.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "checkpoint/startpoints.h"
#include "job/data_loss.h"
#include "job/task_layout.h"

/* The last checkpoint is looked for backwards, in growing windows of this many offsets. The first
 * window covers the last commit and a good many aborted ones after it. */
enum { FIRST_WINDOW = 32, WINDOW_GROWTH = 16 };

typedef struct {
    const weir_config *config;
    weir_cluster *cluster;
    weir_consumer *consumer;
    uint32_t task;
    const weir_job_metadata *metadata;
    const weir_layout *layout;
    bool begun;
    weir_checkpoint *checkpoint;
    /* How many of its sources were stored. They come first, sorted. */
    size_t stored_count;
    size_t source_capacity;
    /* Bounds that were asked for since the task was claimed; or NULL. */
    const weir_bounds_table *known;
} recovery;

/* Turns a failed call on a topic that the task needs into a gap, if it is one. Returns false. */
static bool explain(const recovery *r, const char *topic, int32_t partition, weir_error *err)
{
    if (err->kind == WEIR_ERROR_NOT_FOUND)
        return weir_gap_in(r->config, topic, WEIR_WHOLE_TOPIC, err,
                           "topic %s was deleted or recreated: it has no partition %d", topic,
                           partition);
    if (err->kind == WEIR_ERROR_GAP)
        return weir_gap_in(r->config, topic, partition, err,
                           "partition %d of topic %s was cut while it was read", partition, topic);
    return false;
}

static bool get_bounds(const recovery *r, const char *topic, int32_t partition, weir_bounds *bounds,
                       weir_error *err)
{
    return (r->known ? weir_bounds_table_get(r->known, topic, partition, bounds, err)
                     : weir_cluster_bounds(r->cluster, topic, partition, bounds, err)) ||
           explain(r, topic, partition, err);
}

static bool read_range(const recovery *r, const weir_range *range, weir_error *err)
{
    return weir_consumer_read_range(r->consumer, range, err) ||
           explain(r, range->topic, range->partition, err);
}

/* ---- The last checkpoint ---- */

typedef struct {
    bool found;
    weir_buffer value;
} last_record;

static bool keep_last(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    (void)err;
    last_record *last = context;
    if (batch->count > 0) {
        last->found = true;
        weir_buffer_set(&last->value, batch->records[batch->count - 1].value);
    }
    *enough = false;
    return true;
}

/* Reads back from the high watermark, and not from the last stable offset. That waits for a commit
 * whose transaction markers are late (rule 5). */
static bool read_back(const recovery *r, weir_bounds bounds, last_record *last, weir_error *err)
{
    weir_range range = {.topic = r->config->checkpoint_topic,
                        .partition = (int32_t)r->task,
                        .from = bounds.high,
                        .visit = keep_last,
                        .context = last};
    int64_t window = FIRST_WINDOW;
    while (!last->found && range.from > bounds.low) {
        range.to = range.from;
        range.from = WEIR_MAX(bounds.low, range.to - window);
        if (!read_range(r, &range, err))
            return false;
        window = WEIR_MIN(window, INT64_MAX / WINDOW_GROWTH) * WINDOW_GROWTH;
    }
    return true;
}

static bool adopt_checkpoint(recovery *r, weir_bytes value, weir_id job_uuid, weir_error *err)
{
    const char *topic = r->config->checkpoint_topic;
    r->checkpoint = weir_checkpoint_parse(value, err);
    if (!r->checkpoint)
        return weir_error_wrap(err, "read the checkpoint in partition %u of topic %s", r->task,
                               topic);
    if (!weir_same_id(&r->checkpoint->job_uuid, &job_uuid))
        return weir_gap(err,
                        "the checkpoint of task %u in topic %s has a different job UUID, so "
                        "that topic or %s was recreated",
                        r->task, topic, r->config->coordinator_topic);
    if (r->checkpoint->task != r->task)
        return weir_gap(err, "partition %u of topic %s holds the checkpoint of task %u", r->task,
                        topic, r->checkpoint->task);
    return true;
}

static bool begin_checkpoint(recovery *r, weir_bounds bounds, weir_id job_uuid, weir_error *err)
{
    if (r->begun || bounds.low > 0)
        return weir_gap(err, "topic %s was cut or recreated: the checkpoint of task %u is gone",
                        r->config->checkpoint_topic, r->task);
    r->checkpoint = weir_checkpoint_new();
    r->checkpoint->job_uuid = job_uuid;
    r->checkpoint->task = r->task;
    r->checkpoint->unwritten = true;
    return true;
}

static bool find_checkpoint(recovery *r, weir_id job_uuid, weir_error *err)
{
    weir_bounds bounds;
    last_record last = {0};
    bool ok = get_bounds(r, r->config->checkpoint_topic, (int32_t)r->task, &bounds, err) &&
              read_back(r, bounds, &last, err) &&
              (last.found ? adopt_checkpoint(r, weir_buffer_bytes(&last.value), job_uuid, err)
                          : begin_checkpoint(r, bounds, job_uuid, err));
    weir_buffer_free(&last.value);
    return ok;
}

bool weir_checkpoint_read(const weir_job_options *options, weir_consumer *consumer,
                          weir_id job_uuid, uint32_t task, weir_checkpoint **checkpoint,
                          weir_error *err)
{
    recovery r = {
        .config = options->config, .cluster = options->cluster, .consumer = consumer, .task = task};
    bool ok = find_checkpoint(&r, job_uuid, err);
    *checkpoint = ok && r.checkpoint && !r.checkpoint->unwritten ? r.checkpoint : NULL;
    if (!*checkpoint)
        weir_checkpoint_free(r.checkpoint);
    return ok;
}

/* Removes the offsets of stores and shuffles that were dropped since the checkpoint was written.
 * The job may have them again, in new topics with the same names. Timers that were left behind are
 * noted, for the task to delete. */
static void forget_dropped(const recovery *r)
{
    weir_checkpoint *checkpoint = r->checkpoint;
    size_t kept = 0;
    for (size_t i = 0; i < checkpoint->source_count; i++) {
        if (weir_layout_drops(r->layout, checkpoint->sources[i].topic, checkpoint->dropped))
            weir_mark_free(&checkpoint->sources[i]);
        else
            checkpoint->sources[kept++] = checkpoint->sources[i];
    }
    checkpoint->source_count = kept;
    kept = 0;
    for (size_t i = 0; i < checkpoint->changelog_count; i++)
        if (!weir_layout_drops(r->layout, checkpoint->changelogs[i].topic, checkpoint->dropped))
            checkpoint->changelogs[kept++] = checkpoint->changelogs[i];
    checkpoint->changelog_count = kept;
    for (size_t i = checkpoint->dropped; i < r->layout->dropped.count; i++)
        if (r->layout->dropped.items[i].left_behind == WEIR_PART_TIMER)
            weir_named_set(&checkpoint->stale_timers, r->layout->dropped.items[i].name, 1);
    checkpoint->unwritten |= checkpoint->dropped < r->layout->dropped.count;
    checkpoint->dropped = r->layout->dropped.count;
}

/* ---- Sources ---- */

static int compare_sources(const void *left, const void *right)
{
    const weir_source_mark *a = left;
    const weir_source_mark *b = right;
    int order = strcmp(a->topic, b->topic);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

/* The stored mark, or else a new one at offset 0. It is valid until the next call. */
static weir_source_mark *mark_of(recovery *r, const char *topic, int32_t partition, bool *is_new)
{
    weir_checkpoint *checkpoint = r->checkpoint;
    weir_source_mark wanted = {
        .partition = partition, .last_offset = -1, .time_ms = WEIR_NO_TIME, .fresh = true};
    snprintf(wanted.topic, sizeof wanted.topic, "%s", topic);
    weir_source_mark *mark = NULL;
    if (r->stored_count > 0)
        mark =
            bsearch(&wanted, checkpoint->sources, r->stored_count, sizeof wanted, compare_sources);
    *is_new = !mark;
    if (mark)
        return mark;
    checkpoint->unwritten = true;
    checkpoint->sources = weir_reserve(checkpoint->sources, &r->source_capacity,
                                       checkpoint->source_count + 1, sizeof wanted);
    checkpoint->sources[checkpoint->source_count] = wanted;
    return &checkpoint->sources[checkpoint->source_count++];
}

/* Checks that the next record to read is still there. The last one read may be gone (rule 12). */
static bool check_source(const recovery *r, weir_source_mark *mark, weir_bounds bounds,
                         weir_error *err)
{
    mark->low = bounds.low;
    mark->high = bounds.high;
    if (bounds.low > mark->next_offset)
        return weir_gap_in(r->config, mark->topic, mark->partition, err,
                           "offsets %" PRId64 " to %" PRId64 " of partition %d of topic %s were "
                           "deleted before the job read them, by retention or by hand",
                           mark->next_offset, bounds.low - 1, mark->partition, mark->topic);
    if (bounds.high < mark->next_offset)
        return weir_gap_in(
            r->config, mark->topic, WEIR_WHOLE_TOPIC, err,
            "topic %s was truncated or recreated: partition %d ends at offset %" PRId64
            ", and the job had read up to %" PRId64,
            mark->topic, mark->partition, bounds.high, mark->next_offset);
    return true;
}

/* Leaves the offset of `at` at -1 if `start` gives none for its partition. */
static bool find_start(const recovery *r, const weir_input_start *start, weir_position *at,
                       weir_error *err)
{
    for (size_t i = 0; i < start->offset_count; i++)
        if (start->offsets[2 * i] == at->partition)
            at->offset = start->offsets[2 * i + 1];
    if (at->offset < 0 && start->group &&
        !weir_cluster_group_offsets(r->cluster, start->group, at, 1, err))
        return false;
    if (at->offset < 0 && start->needs_group)
        return weir_error_set(err, WEIR_ERROR_FATAL,
                              "group %s has no offset for partition %d of topic %s, and "
                              "auto.offset.reset is none; set that to earliest or latest",
                              start->group, at->partition, at->topic);
    return at->offset >= 0 || !start->time_ms ||
           weir_cluster_offset_at(r->cluster, at->topic, at->partition, start->time_ms, &at->offset,
                                  err);
}

static bool place_input_partition(recovery *r, size_t index, const weir_layout_input *input,
                                  int32_t partition, weir_error *err)
{
    const weir_input_config *config = &r->config->inputs[index];
    if (partition < config->first_partition || partition > config->last_partition)
        return true;
    weir_bounds bounds;
    if (!get_bounds(r, input->topic, partition, &bounds, err))
        return false;
    bool is_new;
    weir_source_mark *mark = mark_of(r, input->topic, partition, &is_new);
    mark->kind = WEIR_SOURCE_INPUT;
    mark->index = index;
    if (is_new)
        mark->next_offset = bounds.low;
    /* Nothing is skipped in a partition that was added after the job first read the input. */
    if (is_new && partition < input->first) {
        weir_position start = {input->topic, partition, -1};
        if (!find_start(r, &config->start, &start, err))
            return false;
        if (start.offset >= bounds.low)
            mark->next_offset = start.offset;
        else if (config->from_upcoming)
            mark->next_offset = bounds.high;
        /* The records may have come after the bounds were read. */
        if (start.offset > bounds.high &&
            !weir_cluster_bounds(r->cluster, input->topic, partition, &bounds, err))
            return false;
    }
    if (weir_startpoints_apply(r->metadata, mark, bounds.low))
        r->checkpoint->unwritten = true;
    return check_source(r, mark, bounds, err);
}

/* Visits each partition p for which (p mod base) mod the task count is this task. */
static bool place_input(recovery *r, size_t index, weir_error *err)
{
    const weir_layout_input *input =
        weir_layout_find_input(r->layout, r->config->inputs[index].topic);
    for (int32_t rest = (int32_t)r->task; rest < input->base;
         rest += (int32_t)r->layout->task_count)
        for (int32_t partition = rest; partition < input->partitions; partition += input->base)
            if (!place_input_partition(r, index, input, partition, err))
                return false;
    return true;
}

/* Other tasks may have sent to a shuffle before this one knew of it, so it starts at 0. */
static bool place_shuffle(recovery *r, size_t index, weir_error *err)
{
    const char *topic = r->config->shuffle_topics[index];
    weir_bounds bounds;
    if (!get_bounds(r, topic, (int32_t)r->task, &bounds, err))
        return false;
    bool is_new;
    weir_source_mark *mark = mark_of(r, topic, (int32_t)r->task, &is_new);
    mark->kind = WEIR_SOURCE_SHUFFLE;
    mark->index = index;
    return check_source(r, mark, bounds, err);
}

static bool place_sources(recovery *r, weir_error *err)
{
    assert(r->checkpoint);
    forget_dropped(r);
    r->stored_count = r->source_capacity = r->checkpoint->source_count;
    if (r->stored_count > 1)
        qsort(r->checkpoint->sources, r->stored_count, sizeof(weir_source_mark), compare_sources);
    bool ok = true;
    for (size_t i = 0; ok && i < r->config->input_count; i++)
        ok = place_input(r, i, err);
    for (size_t i = 0; ok && i < r->config->plan->shuffle_count; i++)
        ok = place_shuffle(r, i, err);
    return ok;
}

/* ---- Changelogs ---- */

static bool note_any(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    (void)err;
    bool *any = context;
    *any = *any || batch->count > 0;
    *enough = *any;
    return true;
}

/* A changelog that the checkpoint does not name must be empty, because a task's changelog records
 * always commit together with a checkpoint that names it. */
static bool check_no_records(const recovery *r, const weir_changelog_mark *mark, weir_error *err)
{
    bool any = false;
    weir_range range = {.topic = mark->topic,
                        .partition = (int32_t)r->task,
                        .to = mark->high,
                        .visit = note_any,
                        .context = &any};
    if (mark->high > 0 && !read_range(r, &range, err))
        return false;
    return !any ||
           weir_gap_in(r->config, mark->topic, WEIR_WHOLE_TOPIC, err,
                       "partition %u of changelog %s holds records that no checkpoint in %s "
                       "accounts for, so this job did not write them",
                       r->task, mark->topic, r->config->checkpoint_topic);
}

/* Moves the mark of the plan's store number `index` to that index in the checkpoint. Returns false
 * if the checkpoint had no such mark, and one was added. */
static bool order_changelog(recovery *r, size_t index)
{
    weir_checkpoint *checkpoint = r->checkpoint;
    weir_changelog_mark mark = {.fresh = true};
    snprintf(mark.topic, sizeof mark.topic, "%s", r->config->stores[index].changelog);
    size_t at = index;
    while (at < checkpoint->changelog_count &&
           strcmp(checkpoint->changelogs[at].topic, mark.topic) != 0)
        at++;
    bool stored = at < checkpoint->changelog_count;
    if (!stored) {
        checkpoint->unwritten = true;
        checkpoint->changelogs = weir_resize(checkpoint->changelogs, at + 1, sizeof mark);
        checkpoint->changelogs[checkpoint->changelog_count++] = mark;
    }
    mark = checkpoint->changelogs[at];
    checkpoint->changelogs[at] = checkpoint->changelogs[index];
    checkpoint->changelogs[index] = mark;
    return stored;
}

static bool place_changelog(recovery *r, size_t index, weir_error *err)
{
    bool stored = order_changelog(r, index);
    weir_changelog_mark *mark = &r->checkpoint->changelogs[index];
    weir_bounds bounds;
    if (!get_bounds(r, mark->topic, (int32_t)r->task, &bounds, err))
        return false;
    mark->high = bounds.high;
    /* Compaction never moves the first offset. */
    if (bounds.low > 0 && !r->config->purges_changelogs)
        return weir_gap_in(r->config, mark->topic, WEIR_WHOLE_TOPIC, err,
                           "changelog %s was cut: partition %u begins at offset %" PRId64,
                           mark->topic, r->task, bounds.low);
    if (bounds.high < mark->reached)
        return weir_gap_in(r->config, mark->topic, WEIR_WHOLE_TOPIC, err,
                           "changelog %s was truncated or recreated: partition %u ends at offset "
                           "%" PRId64 ", and had reached %" PRId64,
                           mark->topic, r->task, bounds.high, mark->reached);
    return stored || check_no_records(r, mark, err);
}

/* Reads the checkpoint unless `r` has it, and completes it. `before` is the job's metadata from
 * before it was read. */
static weir_checkpoint *complete(recovery *r, weir_job *job, const weir_job_metadata *before,
                                 weir_error *err)
{
    r->layout = &r->metadata->layout;
    r->begun = before->tasks[r->task].begun;
    /* weir_job_extend comes before any take-over, so a part can be missing from the layout only
     * if it was dropped since. weir_job_check then fails. */
    bool ok = weir_layout_covers(r->layout, r->config) || weir_job_check(job, err);
    assert(!ok || weir_layout_covers(r->layout, r->config));
    ok = ok && (r->checkpoint || find_checkpoint(r, weir_job_uuid(job), err)) &&
         place_sources(r, err);
    for (size_t i = 0; ok && i < r->config->plan->store_count; i++)
        ok = place_changelog(r, i, err);
    if (!ok) {
        weir_checkpoint_free(r->checkpoint);
        return NULL;
    }
    r->checkpoint->revision = before->revision;
    r->checkpoint->imported = false;
    return r->checkpoint;
}

weir_checkpoint *weir_checkpoint_recover(weir_job *job, weir_consumer *consumer, uint32_t task,
                                         weir_error *err)
{
    const weir_job_options *options = weir_job_options_of(job);
    /* The begun record is written after the first checkpoint, so it must be read before it. */
    WEIR_SNAPSHOT(before, weir_job_metadata_log(job));
    assert(task < before->layout.task_count);
    if (!weir_startpoints_take(weir_job_metadata_log(job), before, err))
        return NULL;
    /* This one shows the startpoints' fates. If it has anything newer than `before`, the older
     * revision makes the task start again. */
    WEIR_SNAPSHOT(metadata, weir_job_metadata_log(job));
    recovery r = {options->config, options->cluster, consumer, task, .metadata = metadata};
    return complete(&r, job, before, err);
}

/* ---- Many tasks together ---- */

static void add_partitions(weir_bounds_table *table, const weir_config *config,
                           const weir_layout *layout, int32_t task)
{
    for (size_t i = 0; i < config->input_count; i++) {
        const weir_layout_input *input = weir_layout_find_input(layout, config->inputs[i].topic);
        for (int32_t rest = task; input && rest < input->base; rest += (int32_t)layout->task_count)
            for (int32_t partition = rest; partition < input->partitions; partition += input->base)
                weir_bounds_table_add(table, input->topic, partition);
    }
    for (size_t i = 0; i < config->plan->shuffle_count; i++)
        weir_bounds_table_add(table, config->shuffle_topics[i], task);
    for (size_t i = 0; i < config->plan->store_count; i++)
        weir_bounds_table_add(table, config->stores[i].changelog, task);
    weir_bounds_table_add(table, config->checkpoint_topic, task);
}

/* The tasks' earlier owners are fenced, and the markers of their last transactions are written. So
 * nothing moves in their checkpoints and changelogs, and all bounds can be asked for first. */
void weir_checkpoints_recover(weir_job *job, weir_consumer *consumer, weir_task_checkpoint *tasks,
                              size_t count)
{
    const weir_job_options *options = weir_job_options_of(job);
    const weir_config *config = options->config;
    weir_error ignored;
    WEIR_SNAPSHOT(before, weir_job_metadata_log(job));
    if (!weir_startpoints_take(weir_job_metadata_log(job), before, &ignored))
        return;
    WEIR_SNAPSHOT(metadata, weir_job_metadata_log(job));
    weir_bounds_table table = {.cluster = options->cluster};
    for (size_t i = 0; i < count; i++)
        add_partitions(&table, config, &metadata->layout, (int32_t)tasks[i].task);
    weir_bounds_table_fetch(&table, &ignored);
    weir_checkpoints_read(consumer, &table, config->checkpoint_topic, weir_job_uuid(job), tasks,
                          count);
    for (weir_task_checkpoint *each = tasks; table.bounds && each < tasks + count; each++) {
        weir_bounds bounds = {0};
        weir_bounds_table_get(&table, config->checkpoint_topic, (int32_t)each->task, &bounds,
                              &ignored);
        recovery r = {config,         options->cluster, consumer,
                      each->task,     metadata,         .checkpoint = each->checkpoint,
                      .known = &table};
        if (each->checkpoint || bounds.high == 0)
            each->checkpoint = complete(&r, job, before, &ignored);
    }
    weir_bounds_table_free(&table);
}
