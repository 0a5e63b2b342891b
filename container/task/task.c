/* The start and the end of a task, and what others may ask of it. */
#include <assert.h>

#include "container/task/call_queue.h"
#include "container/task/callbacks.h"
#include "container/task/figures.h"
#include "container/task/poison.h"
#include "container/task/routes.h"
#include "container/task/stale_timers.h"

/* More than a changelog record takes beside the store's key and value. */
enum { CHANGELOG_OVERHEAD = 256 };

static void make_streams(weir_task *task)
{
    const weir_plan *plan = task->plan;
    weir_transaction *transaction = task->shared->transaction;
    /* The topic for dead letters comes after the plan's outputs. */
    task->outputs = weir_alloc(transaction->output_count, sizeof *task->outputs);
    for (size_t i = 0; i < transaction->output_count; i++)
        task->outputs[i] =
            (weir_stream){task, .output = &transaction->outputs[i],
                          .number = i < plan->output_count ? i : plan->graph->stream_count - 1};
    task->shuffles = weir_alloc(plan->shuffle_count, sizeof *task->shuffles);
    for (size_t i = 0; i < plan->shuffle_count; i++) {
        const weir_shuffle_spec *spec = &plan->shuffles[i];
        task->shuffles[i] = (weir_stream){
            task, .shuffler = transaction->shufflers[i], .number = weir_shuffle_stream(plan, i),
            .stage = spec->stage,
            .combined_size = spec->combine || spec->combine_with ? spec->value_size : 0};
    }
    task->steps = weir_alloc(plan->step_count, sizeof *task->steps);
    for (size_t i = 0; i < plan->step_count; i++)
        task->steps[i] =
            (weir_stream){task, .step = &plan->steps[i], .number = weir_step_stream(plan, i),
                          .stage = WEIR_STAGE_LIMIT};
}

static const weir_record *upcoming_records(void *context, size_t *count)
{
    const weir_callback *callback = &((const weir_task *)context)->callback;
    *count = callback->route ? (size_t)(callback->batch_end - callback->record) : 0;
    return callback->record;
}

static void make_handles(weir_task *task)
{
    const weir_plan *plan = task->plan;
    task->no_store.task = task->no_stream.task = task->no_timer.task = task;
    task->stores = weir_alloc(plan->store_count + 1, sizeof *task->stores);
    for (size_t i = 0; i < plan->store_count; i++) {
        size_t max_bytes = task->shared->transaction->changelog_topics[i].max_bytes;
        task->stores[i] =
            (weir_store){task,
                         task->slot->stores[i],
                         &plan->stores[i],
                         i,
                         .sure_bytes = max_bytes - WEIR_MIN(max_bytes, CHANGELOG_OVERHEAD),
                         .has_side_inputs = plan->side_shuffles[i] != SIZE_MAX};
        weir_kv_set_upcoming(task->stores[i].kv, upcoming_records, task);
    }
    make_streams(task);
    weir_timers_open(&task->timers, plan, task->slot->stores);
    task->timer_handles = weir_alloc(plan->timer_count, sizeof *task->timer_handles);
    for (size_t i = 0; i < plan->timer_count; i++)
        task->timer_handles[i] = (weir_timer){task, &task->timers.queues[i]};
}

static void load_checkpoint(weir_task *task, weir_checkpoint *checkpoint)
{
    assert(checkpoint->task == task->slot->task);
    assert(checkpoint->changelog_count >= task->plan->store_count);
    /* In a note, revision 0 stands for a sender that has said nothing. */
    assert(checkpoint->revision > 0);
    weir_inputs_load(&task->inputs, task->context, checkpoint);
    weir_bootstrap_load(&task->bootstrap, &task->inputs, task->plan, checkpoint);
    weir_watermarks_load(&task->watermarks, task->context, &task->inputs, &task->timers,
                         checkpoint);
    task->notes.watermarks = &task->watermarks;
    task->notes.bootstrap = &task->bootstrap;
    /* Queued calls and sliced work go on at once. What they send must still wait for the tables. */
    for (size_t i = 0; i < task->plan->shuffle_count; i++)
        weir_shuffler_require_tables(task->shuffles[i].shuffler, checkpoint->asked_us);
    if (checkpoint->unwritten)
        weir_task_mark_dirty(task);
}

weir_task *weir_task_new(const weir_context *context, weir_task_slot *slot, weir_shared *shared)
{
    const weir_plan *plan = context->config->plan;
    weir_task *task = weir_alloc(1, sizeof *task);
    *task = (weir_task){context, plan, slot, shared, .may_be_overtaken = plan->event_time};
    task->task_count = weir_job_task_count(context->job);
    task->state = weir_alloc(1, plan->app->state_size);
    make_handles(task);
    load_checkpoint(task, slot->checkpoint);
    task->operators = weir_alloc(plan->graph->count, sizeof *task->operators);
    weir_task_settle_letters(task);
    weir_task_load_poisons(task);
    weir_task_make_routes(task);
    weir_task_read_clock(task);
    task->periodic_ms = task->clock_ms + context->config->window_ms;
    weir_stale_timers_delete_declared(task);
    if (plan->step_count) {
        task->calls = weir_async_io_new(context, slot, shared->bell);
        weir_call_queue_load(task);
        task->owes_commit = weir_async_io_pending(task->calls);
    }
    weir_dispatch_init(task);
    return task;
}

void weir_task_free(weir_task *task)
{
    weir_task_publish(task);
    weir_async_io_free(task->calls);
    task->calls = NULL;
    weir_dispatch_close(task);
    weir_task_flush_log(task);
    weir_watermarks_free(&task->watermarks);
    weir_timers_close(&task->timers);
    weir_bootstrap_free(&task->bootstrap);
    WEIR_EACH_SOURCE (source, &task->inputs)
        weir_end_query_forget(task->shared->end_query, &source->end);
    weir_inputs_free(&task->inputs);
    weir_frame_reader_free(&task->frame);
    weir_arena_free(&task->effects.arena);
    weir_task_free_cursors(task);
    for (size_t i = 0; i < task->plan->store_count; i++)
        weir_kv_set_upcoming(task->stores[i].kv, NULL, NULL);
    free(task->operators);
    free(task->poisons);
    free(task->routes);
    free(task->timer_handles);
    free(task->steps);
    free(task->shuffles);
    free(task->outputs);
    free(task->stores);
    free(task->state);
    free(task);
}

weir_task_slot *weir_task_slot_of(const weir_task *task)
{
    return task->slot;
}
