#include "container/task.h"

#include "base/clock.h"
#include "container/slot.h"

/* Enough look-ups in flight to hide the wait for memory. */
enum { PREFETCH_RUN = 32 };

static void make_handles(weir_task *task)
{
    const weir_plan *plan = task->plan;
    task->no_store.task = task;
    task->no_stream.task = task;
    task->stores = weir_alloc(plan->store_count, sizeof *task->stores);
    for (size_t i = 0; i < plan->store_count; i++) {
        task->stores[i] = (weir_store){task, task->slot->stores[i], &plan->stores[i]};
        weir_kv_set_time(task->stores[i].kv, weir_wall_ms());
    }
    task->outputs = weir_alloc(plan->output_count, sizeof *task->outputs);
    for (size_t i = 0; i < plan->output_count; i++)
        task->outputs[i] = (weir_stream){task, .output = &task->outbox->outputs[i]};
    task->shuffles = weir_alloc(plan->shuffle_count, sizeof *task->shuffles);
    for (size_t i = 0; i < plan->shuffle_count; i++)
        task->shuffles[i] = (weir_stream){task, .shuffler = task->outbox->shufflers[i]};
    weir_checkpoint *checkpoint = task->slot->checkpoint;
    task->sources = weir_alloc(checkpoint->source_count, sizeof *task->sources);
    for (size_t i = 0; i < checkpoint->source_count; i++)
        task->sources[i] = (weir_source){task, .mark = &checkpoint->sources[i]};
}

weir_task *weir_task_new(const weir_context *context, weir_slot *slot, weir_outbox *outbox)
{
    const weir_app *app = context->config->plan->app;
    weir_task *task = weir_alloc(1, sizeof *task);
    task->context = context;
    task->plan = context->config->plan;
    task->slot = slot;
    task->outbox = outbox;
    task->state = weir_alloc(1, app->state_size);
    task->partition = (int32_t)slot->task;
    task->moved = slot->checkpoint->unwritten;
    make_handles(task);
    if (app->init)
        app->init(task, task->state);
    weir_task_close_cursors(task);
    return task;
}

void weir_task_free(weir_task *task)
{
    for (size_t i = 0; i < task->slot->checkpoint->source_count; i++)
        weir_source_stop(&task->sources[i]);
    task->allowed = WEIR_ALLOW_NOTHING;
    if (task->plan->app->close)
        task->plan->app->close(task, task->state);
    weir_task_close_cursors(task);
    for (size_t i = 0; i < task->spare_count; i++)
        free(task->spares[i]);
    free(task->spares);
    free(task->sources);
    free(task->shuffles);
    free(task->outputs);
    free(task->stores);
    free(task->state);
    free(task);
}

bool weir_task_note_failure(weir_task *task)
{
    const weir_record *record = task->record;
    if (record)
        task->failed_at = (weir_position){record->topic, record->partition, record->offset};
    task->allowed = WEIR_ALLOW_NOTHING;
    return false;
}

bool weir_task_start_reading(weir_task *task, weir_consumer *consumer)
{
    for (size_t i = 0; i < task->slot->checkpoint->source_count; i++)
        if (!weir_source_start(&task->sources[i], consumer, &task->error))
            return weir_task_note_failure(task);
    return true;
}

bool weir_task_is_crowded(const weir_task *task)
{
    for (size_t i = 0; i < task->plan->store_count; i++)
        if (weir_kv_crowded(task->stores[i].kv))
            return true;
    return false;
}

/* Most apps look up the record's own key, in the stores of the stage that receives it. */
static void prefetch(weir_task *task, bool shuffled, const weir_record *records, size_t count)
{
    for (size_t i = 0; i < task->plan->store_count; i++)
        if (task->stores[i].spec->after_shuffle == shuffled)
            weir_kv_prefetch(task->stores[i].kv, records, WEIR_MIN(count, PREFETCH_RUN));
}

size_t weir_task_process(weir_task *task, weir_record_fn *receive, const weir_record *records,
                         size_t count, int64_t deadline_ms)
{
    size_t done = 0;
    while (done < count) {
        if (done % PREFETCH_RUN == 0)
            prefetch(task, receive != task->plan->app->process, records + done, count - done);
        const weir_record *record = &records[done];
        task->record = record;
        task->time_ms = record->time_ms;
        task->partition = record->partition;
        receive(task, task->state, record);
        if (task->cursors)
            weir_task_close_cursors(task);
        if (weir_task_failed(task))
            break;
        done++;
        if (weir_rough_now_ms() >= deadline_ms || weir_task_is_crowded(task))
            break;
    }
    task->record = NULL;
    task->moved = true;
    return done;
}

bool weir_task_is_dirty(const weir_task *task)
{
    bool dirty = task->moved;
    for (size_t i = 0; !dirty && i < task->plan->store_count; i++)
        dirty = weir_kv_has_changes(task->stores[i].kv);
    return dirty;
}

bool weir_task_expire(weir_task *task, int64_t wall_ms)
{
    for (size_t i = 0; i < task->plan->store_count; i++) {
        weir_kv_set_time(task->stores[i].kv, wall_ms);
        if (!weir_kv_expire(task->stores[i].kv, &task->error))
            return weir_task_note_failure(task);
    }
    return true;
}

static void tell_change(void *argument, weir_bytes key, weir_bytes value)
{
    const weir_store *store = argument;
    weir_task *task = store->task;
    if (!weir_task_failed(task))
        store->spec->changed(task, task->state, key, value);
}

bool weir_task_prepare_commit(weir_task *task)
{
    task->moved = weir_task_is_dirty(task);
    if (!task->moved)
        return true;
    weir_checkpoint *checkpoint = task->slot->checkpoint;
    task->allowed = WEIR_ALLOW_SENDS;
    for (size_t i = 0; i < task->plan->store_count; i++) {
        weir_store *store = &task->stores[i];
        if (store->spec->changed)
            weir_kv_each_change(store->kv, tell_change, store);
        weir_task_close_cursors(task);
        if (weir_task_failed(task))
            return false;
        if (!weir_kv_write_changes(store->kv, task->outbox->changelogs[i], &task->error))
            return weir_task_note_failure(task);
        int64_t reached = weir_kv_position(store->kv);
        checkpoint->changelogs[i].reached = WEIR_MAX(checkpoint->changelogs[i].reached, reached);
    }
    task->allowed = WEIR_ALLOW_ALL;
    return weir_checkpoint_write(checkpoint, task->outbox->checkpoints, &task->error) ||
           weir_task_note_failure(task);
}

void weir_task_committed(weir_task *task, int64_t began_wall_ms)
{
    /* Only a commit that held something of this task proves that the task was not fenced. */
    if (!task->moved)
        return;
    task->moved = false;
    weir_slot *slot = task->slot;
    for (size_t i = 0; i < task->plan->store_count; i++)
        weir_kv_committed(task->stores[i].kv,
                          weir_sink_reached(task->outbox->changelogs[i], (int32_t)slot->task),
                          began_wall_ms);
    slot->checkpoint->unwritten = false;
    weir_slot_note_progress(slot);
    weir_slot_publish_position(task->context, slot);
    weir_roster_committed(task->context->roster, slot);
}
