#include "container/cycle.h"

#include "base/clock.h"

enum { TEND_MS = 250, FRAME_RUN = 64 };

static bool tend_store(weir_cycle *cycle, weir_store *store)
{
    weir_task *task = store->task;
    weir_error err;
    if (weir_kv_tend(store->kv, &err))
        return true;
    weir_error_wrap(&err, "save store %s", store->spec->name);
    if (err.kind != WEIR_ERROR_DISK_FULL) {
        task->error = err;
        return weir_task_note_failure(task);
    }
    cycle->blocked |= weir_kv_crowded(store->kv);
    if (weir_log_due(&cycle->disk_pace))
        weir_log(cycle->context->logger, WEIR_LOG_WARN,
                 "task %u: %s; free some space on that disk: nothing is lost, and the job %s",
                 task->slot->task, err.message,
                 cycle->blocked ? "waits until then" : "goes on while its memory lasts");
    return true;
}

/* Needs nothing uncommitted. Saves one store at a time, to keep the pause short, but all that
 * memory requires. */
static bool tend(weir_cycle *cycle)
{
    size_t per_task = cycle->context->config->plan->store_count;
    size_t count = cycle->task_count * per_task;
    size_t first = cycle->next_to_tend;
    bool saved_one = false;
    cycle->blocked = false;
    for (size_t i = first; i < first + count; i++) {
        weir_store *store = &cycle->tasks[i % count / per_task]->stores[i % per_task];
        if (saved_one ? !weir_kv_crowded(store->kv) : !weir_kv_needs_tending(store->kv))
            continue;
        if (!tend_store(cycle, store))
            return false;
        if (!saved_one)
            cycle->next_to_tend = (i + 1) % count;
        saved_one = true;
    }
    return true;
}

/* Between commits, when the caches hold committed data only. */
static bool look_after_stores(weir_cycle *cycle)
{
    if (!tend(cycle))
        return false;
    int64_t wall_ms = weir_wall_ms();
    for (size_t i = 0; i < cycle->task_count && !cycle->blocked; i++)
        if (!weir_task_expire(cycle->tasks[i], wall_ms))
            return false;
    cycle->tend_ms = weir_now_ms() + TEND_MS;
    return true;
}

bool weir_cycle_commit(weir_cycle *cycle)
{
    for (size_t i = 0; i < cycle->task_count; i++)
        if (!weir_task_prepare_commit(cycle->tasks[i]))
            return false;
    int64_t began_wall_ms = weir_wall_ms();
    if (!weir_outbox_commit(cycle->outbox, cycle->context, &cycle->error))
        return weir_error_wrap(&cycle->error, "commit");
    for (size_t i = 0; i < cycle->task_count; i++)
        weir_task_committed(cycle->tasks[i], began_wall_ms);
    /* From the end, so that slow commits never take all the time. */
    cycle->commit_ms = weir_now_ms() + cycle->context->config->commit_ms;
    return true;
}

static bool commit_if_due(weir_cycle *cycle, const weir_task *task)
{
    if (weir_now_ms() < cycle->commit_ms && !weir_task_is_crowded(task))
        return true;
    return weir_cycle_commit(cycle) && look_after_stores(cycle);
}

static bool process_input(weir_cycle *cycle, weir_source *source, const weir_batch *batch)
{
    weir_task *task = source->task;
    for (size_t at = 0; at < batch->count;) {
        at += weir_task_process(task, task->plan->app->process, batch->records + at,
                                batch->count - at, cycle->commit_ms);
        if (weir_task_failed(task))
            return false;
        weir_source_pass(source, &batch->records[at - 1]);
        if (at < batch->count && !cycle->blocked && !commit_if_due(cycle, task))
            return false;
    }
    return true;
}

/* No commit may come inside a frame, as a checkpoint counts whole records. */
static bool process_frame(weir_cycle *cycle, weir_source *source, const weir_record *frame)
{
    weir_task *task = source->task;
    weir_record_fn *receive = task->plan->shuffles[source->mark->index].receive;
    weir_record records[FRAME_RUN];
    size_t count = 1;
    bool sound = weir_frame_open(&cycle->frame, frame, &task->error);
    while (sound && count) {
        sound = weir_frame_read(&cycle->frame, records, FRAME_RUN, &count, &task->error);
        for (size_t at = 0; sound && at < count;) {
            at += weir_task_process(task, receive, records + at, count - at, INT64_MAX);
            if (weir_task_failed(task))
                return false;
        }
    }
    if (sound)
        return true;
    task->record = frame;
    return weir_task_note_failure(task);
}

static bool process_frames(weir_cycle *cycle, weir_source *source, const weir_batch *batch)
{
    for (size_t at = 0; at < batch->count; at++) {
        if (!process_frame(cycle, source, &batch->records[at]))
            return false;
        weir_source_pass(source, &batch->records[at]);
        source->task->moved = true;
        if (at + 1 < batch->count && !cycle->blocked && !commit_if_due(cycle, source->task))
            return false;
    }
    return true;
}

static bool process_batch(weir_cycle *cycle, weir_batch *batch)
{
    weir_source *source = batch->owner;
    weir_task *task = source->task;
    if (!weir_source_skip_known(source, batch, &task->error))
        return weir_task_note_failure(task);
    bool shuffled = source->mark->kind == WEIR_SOURCE_SHUFFLE;
    if (!(shuffled ? process_frames : process_input)(cycle, source, batch))
        return false;
    /* Past markers too, so that lag reaches zero. */
    if (batch->next_offset > source->mark->next_offset) {
        source->mark->next_offset = batch->next_offset;
        task->moved = true;
    }
    return !weir_task_is_dirty(task) || commit_if_due(cycle, task);
}

static bool is_dirty(const weir_cycle *cycle)
{
    for (size_t i = 0; i < cycle->task_count; i++)
        if (weir_task_is_dirty(cycle->tasks[i]))
            return true;
    return false;
}

static bool read_batch(weir_cycle *cycle, weir_batch *batch)
{
    if (weir_consumer_read(cycle->consumer, batch, &cycle->error))
        return true;
    const weir_source *source = batch->owner;
    if (!source)
        return false;
    source->task->error = cycle->error;
    return weir_task_note_failure(source->task);
}

bool weir_cycle_step(weir_cycle *cycle, int64_t *idle_ms)
{
    *idle_ms = 0;
    bool dirty = is_dirty(cycle);
    int64_t due_ms = dirty ? cycle->commit_ms : cycle->tend_ms;
    if (weir_now_ms() >= due_ms)
        return (!dirty || weir_cycle_commit(cycle)) && look_after_stores(cycle);

    weir_batch batch = {0};
    if (!cycle->blocked && !read_batch(cycle, &batch))
        return false;
    if (batch.owner)
        return process_batch(cycle, &batch);
    *idle_ms = due_ms;
    return true;
}
