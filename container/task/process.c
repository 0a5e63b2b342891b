/* A task's turn: it does what is due, takes the records that wait in its sources, and gives them to
 * the app. */
#include "container/input/shortcut.h"
#include "container/task/callbacks.h"
#include "container/task/commit.h"
#include "container/task/drain.h"
#include "container/task/stale_timers.h"
#include "container/task/timer_service.h"
#include "container/task/waiting.h"

enum { FRAME_RUN = 64, RECENT_MS = 60000 };

/* ---- Frames. A function that returns false has set the task's error. ---- */

static bool read_notes(weir_task *task, weir_source *source)
{
    while (!weir_frame_ended(&task->frame)) {
        uint32_t sender = 0;
        weir_note note;
        if (!weir_frame_read_note(&task->frame, (uint32_t)source->mark.sender_count, &sender, &note,
                                  &task->error))
            return false;
        weir_inputs_hear(&task->inputs, source, sender, note.mark);
        task->bootstrap.asked_us = WEIR_MAX(task->bootstrap.asked_us, note.asks_us);
    }
    return true;
}

/* Moves past the records that were processed before. */
static bool seek_part(weir_task *task, const weir_source *source)
{
    if (source->frame_position) {
        weir_frame_seek(&task->frame, source->frame_position);
        return true;
    }
    weir_record record;
    size_t count = 0;
    for (int64_t part = 0; part < source->mark.part; part++)
        if (!weir_frame_read(&task->frame, &record, 1, &count, &task->error))
            return false;
    return true;
}

/* A commit may come inside a frame. Its checkpoint then counts the records that are done. */
static bool read_records(weir_task *task, weir_source *source, bool *paused)
{
    weir_frame_reader *reader = &task->frame;
    weir_record records[FRAME_RUN];
    if (source->input)
        reader->default_topic = source->input->topic;
    while (!*paused && !weir_frame_ended(reader) && !weir_task_is_resting(task)) {
        size_t start = weir_frame_tell(reader);
        size_t count = 0;
        if (!weir_frame_read(reader, records, FRAME_RUN, &count, &task->error))
            return false;
        size_t done = weir_dispatch_records(source->owner, records, count, paused);
        if (task->failed)
            return false;
        source->mark.part += (int64_t)done;
        if (done < count) {
            weir_frame_seek(reader, start);
            weir_frame_read(reader, records, done, &count, &task->error);
        }
    }
    source->frame_position = weir_frame_tell(reader);
    return true;
}

/* Leaves `*worked` false if the frame must wait for the tables. A failure is put down to the frame,
 * unless the record at fault has an origin. */
static bool take_frame(weir_task *task, weir_source *source, const weir_record *frame, bool *worked,
                       bool *paused)
{
    weir_frame_reader *reader = &task->frame;
    task->frame_offset = frame->offset;
    bool ok = weir_frame_open(reader, frame, &task->error);
    if (ok && !source->table && !weir_bootstrap_allows(&task->bootstrap, reader->tables_us))
        return true;
    *worked = true;
    ok =
        ok && (reader->holds_notes ? read_notes(task, source)
                                   : seek_part(task, source) && read_records(task, source, paused));
    if (!ok)
        return weir_task_fail_at(task, task->failed_at.topic ? NULL : frame);
    weir_source_pass(source, weir_frame_ended(reader));
    return true;
}

/* ---- Choosing the next records ---- */

static bool take_records(weir_task *task, weir_source *source, const weir_record *records,
                         size_t count, bool *paused)
{
    weir_source_pass(source, weir_dispatch_records(source->owner, records, count, paused));
    return !task->failed;
}

/* Inputs in time order come a few records at a time, so this goes on until it must pause. */
static bool take_merged(weir_task *task, bool *worked, bool *paused)
{
    const weir_record *records = NULL;
    size_t count = 0;
    weir_source *earliest;
    while (!*paused && !weir_task_is_resting(task) &&
           (earliest = weir_inputs_earliest(&task->inputs, &records, &count))) {
        *worked = true;
        if (!take_records(task, earliest, records, count, paused))
            return false;
    }
    return true;
}

static bool take_from(weir_task *task, weir_source *source, bool *worked, bool *paused)
{
    const weir_record *records = NULL;
    size_t count = weir_inputs_next(&task->inputs, source, &records);
    if (!count || weir_inputs_merges(&task->inputs, source))
        return true;
    if (!weir_source_is_input(source))
        return take_frame(task, source, records, worked, paused);
    *worked = true;
    return take_records(task, source, records, count, paused);
}

/* Takes one frame, or one run of records. The sources take turns, so that a backlog in one does not
 * hold up the others. */
static bool take_some(weir_task *task, bool *worked, bool *paused)
{
    weir_inputs *inputs = &task->inputs;
    for (size_t i = 0; i <= inputs->count && !*worked && !weir_task_is_resting(task); i++) {
        inputs->turn = inputs->turn < inputs->count ? inputs->turn + 1 : 0;
        if (inputs->turn < inputs->count
                ? !take_from(task, &inputs->sources[inputs->turn], worked, paused)
                : inputs->merges && !take_merged(task, worked, paused))
            return false;
    }
    return true;
}

/* ---- Reading ---- */

static weir_consumer *consumer_of(const weir_shared *shared, const weir_source *source)
{
    bool is_stream = weir_source_is_input(source) && !source->table;
    return is_stream || !shared->second_consumer ? shared->consumer : shared->second_consumer;
}

static bool start_sources(weir_task *task, bool tables, bool others)
{
    int64_t clock_ms = weir_clock(task);
    for (size_t i = 0; i < task->inputs.count; i++) {
        const weir_route *route = &task->routes[i];
        if (route->time)
            weir_partition_time_hear(route->time, clock_ms);
        if ((route->source->table ? tables : others) &&
            !weir_source_start(route->source, consumer_of(task->shared, route->source),
                               &task->error))
            return weir_task_note_failure(task);
    }
    return true;
}

bool weir_task_start_reading(weir_task *task)
{
    return start_sources(task, true, task->reading_all);
}

weir_task *weir_task_of_batch(const weir_batch *batch)
{
    return ((weir_route *)batch->owner)->task;
}

bool weir_task_receive(const weir_batch *batch, const weir_error *err)
{
    const weir_route *route = batch->owner;
    weir_source *source = route->source;
    weir_task *task = route->task;
    weir_task_read_clock(task);
    if (err && !(err->kind == WEIR_ERROR_GAP && weir_source_forget_last(source)))
        return weir_task_fail(task, err);
    return (err ? weir_source_start(source, source->consumer, &task->error)
                : weir_source_receive(source, *batch, &task->error)) ||
           weir_task_note_failure(task);
}

static size_t reserved_by(const weir_source *source, size_t least)
{
    return WEIR_MAX(source->backlog.bytes, least);
}

/* What the other sources leave of the task's `bytes`, if all together have reserved `total`. */
static size_t backlog_limit(const weir_source *source, size_t least, size_t total, size_t bytes)
{
    size_t others = total - reserved_by(source, least);
    return WEIR_MAX(bytes - WEIR_MIN(bytes, others), least);
}

/* Only a quarter of the bytes is shared evenly, as few of a task's sources have a backlog at once.
 */
bool weir_task_hold(weir_task *task, size_t backlog_bytes)
{
    size_t least = backlog_bytes / 4 / WEIR_MAX(task->inputs.count, 1);
    size_t total = 0;
    WEIR_EACH_SOURCE (source, &task->inputs)
        total += reserved_by(source, least);
    WEIR_EACH_SOURCE (source, &task->inputs) {
        size_t before = reserved_by(source, least);
        weir_source_keep(source, backlog_limit(source, least, total, backlog_bytes));
        total += reserved_by(source, least) - before;
    }
    WEIR_EACH_SOURCE (source, &task->inputs)
        if (!weir_source_regulate(source, backlog_limit(source, least, total, backlog_bytes),
                                  &task->error))
            return weir_task_note_failure(task);
    return true;
}

/* A task that is nearly up to date never waits for another's backlog. */
int64_t weir_task_note_pace(weir_task *task, int64_t now_ms)
{
    int64_t time_ms = INT64_MAX;
    for (size_t i = 0; i < task->watermarks.partition_count; i++) {
        const weir_source *source = task->watermarks.partitions[i].source;
        if (!source->table)
            time_ms = WEIR_MIN(time_ms, source->mark.time_ms);
    }
    bool lags = time_ms < task->clock_ms - RECENT_MS && weir_task_lags_in_all_inputs(task);
    return weir_pace_note(&task->pace, lags ? time_ms : WEIR_NO_TIME, now_ms);
}

bool weir_task_align(weir_task *task, int64_t slowest_ms)
{
    bool ahead = weir_pace_is_ahead(&task->pace, slowest_ms);
    if (task->ahead && !ahead)
        task->shared->visit_ms = 0;
    WEIR_EACH_SOURCE (source, &task->inputs)
        source->ahead = ahead && weir_source_is_input(source) && !source->table;
    return task->ahead = ahead;
}

/* ---- The turn ---- */

/* Works out which sources may be taken from. Sets `*started` once the tables are first loaded. */
static bool update_sources(weir_task *task, bool *started)
{
    weir_shortcuts_open(&task->inputs, task->shared->end_query);
    weir_bootstrap_progress(&task->bootstrap, task->shared->end_query);
    if (task->plan->shuffles_tables && !weir_async_io_pending(task->calls) &&
        !weir_task_has_unreported_changes(task, true))
        weir_task_accept_tables(task);
    *started = !task->reading_all && weir_bootstrap_is_done(&task->bootstrap);
    task->reading_all |= *started;
    return !*started || start_sources(task, false, true);
}

/* Does all that must come before the next record. */
static bool catch_up(weir_task *task, bool *paused)
{
    if (task->slot->checkpoint->stale_timers.count) {
        *paused = true;
        return weir_stale_timers_delete_some(task);
    }
    if (!weir_timer_service_run(task, paused) ||
        (!*paused && !weir_task_drain_advance(task, paused)))
        return false;
    if (*paused || !task->owes_commit)
        return true;
    if (weir_async_io_pending(task->calls)) {
        if (!weir_timer_service_work_off(task, 0, paused))
            return false;
    } else {
        weir_request_commit(task);
    }
    *paused = true;
    return true;
}

bool weir_task_run(weir_task *task, bool *paused)
{
    *paused = task->awaits_reply = false;
    if (!weir_task_is_ready(task) && !weir_task_is_resting(task) && !weir_dispatch_conditions(task))
        return false;
    /* An idle round may still pass markers, and the next one sees what that has changed. */
    for (int idle_rounds = 0; idle_rounds < 2 && !*paused && weir_task_is_ready(task);) {
        bool worked = false;
        if (!catch_up(task, paused) || (!*paused && !update_sources(task, &worked)) ||
            (!*paused && !worked && !take_some(task, &worked, paused)))
            return false;
        idle_rounds = worked ? 0 : idle_rounds + 1;
    }
    if (task->wait.began_ms)
        task->shared->visit_ms = WEIR_MIN(task->shared->visit_ms, task->wait.retry_ms);
    if (!task->dirty && weir_task_is_ready(task) && weir_task_has_news(task))
        weir_task_mark_dirty(task);
    return true;
}
