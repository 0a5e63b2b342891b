#include "container/outbox.h"

#include "base/memory.h"

enum { TIMEOUT_MARGIN_MS = 10000 };

int32_t weir_transaction_timeout_ms(const weir_config *config)
{
    return 2 * config->commit_ms + TIMEOUT_MARGIN_MS;
}

static void count_output_partitions(weir_outbox *outbox, const weir_context *context)
{
    for (size_t i = 0; i < context->config->plan->output_count; i++)
        outbox->outputs[i].partitions = weir_job_output_partitions(context->job, i);
}

static bool open_sink(weir_outbox *outbox, const char *topic, weir_sink **sink, weir_error *err)
{
    *sink = weir_producer_sink(outbox->producer, topic, err);
    return *sink;
}

static bool open_sinks(weir_outbox *outbox, const weir_context *context, weir_error *err)
{
    const weir_config *config = context->config;
    const weir_plan *plan = config->plan;
    for (size_t i = 0; i < plan->output_count; i++)
        if (!open_sink(outbox, config->output_topics[i], &outbox->outputs[i].sink, err))
            return false;
    for (size_t i = 0; i < plan->store_count; i++)
        if (!open_sink(outbox, config->stores[i].changelog, &outbox->changelogs[i], err))
            return false;
    for (size_t i = 0; i < plan->shuffle_count; i++) {
        weir_sink *sink = NULL;
        if (!open_sink(outbox, config->shuffle_topics[i], &sink, err))
            return false;
        outbox->shufflers[i] =
            weir_shuffler_new(&plan->shuffles[i], sink, (int32_t)weir_job_task_count(context->job),
                              context->budget.shuffle_bytes / plan->shuffle_count);
    }
    count_output_partitions(outbox, context);
    return open_sink(outbox, config->checkpoint_topic, &outbox->checkpoints, err);
}

weir_outbox *weir_outbox_new(const weir_context *context, weir_error *err)
{
    /* The topics of parts that this processor adds must exist before it can write to them. */
    if (!weir_job_extend(context->job, err))
        return NULL;
    weir_outbox *outbox = weir_alloc(1, sizeof *outbox);
    outbox->id = weir_producer_id_new(context->job);
    weir_producer_options options = {
        .transactional_id = outbox->id.text,
        .transaction_timeout_ms = weir_transaction_timeout_ms(context->config),
        .memory_bytes = context->budget.producer_bytes,
    };
    outbox->producer = weir_producer_new(context->cluster, &options, err);
    if (outbox->producer && open_sinks(outbox, context, err))
        return outbox;
    weir_outbox_free(outbox);
    return NULL;
}

void weir_outbox_free(weir_outbox *outbox)
{
    if (!outbox)
        return;
    for (size_t i = 0; i < WEIR_PLAN_LIMIT; i++)
        weir_shuffler_free(outbox->shufflers[i]);
    weir_producer_free(outbox->producer);
    free(outbox);
}

bool weir_outbox_commit(weir_outbox *outbox, const weir_context *context, weir_error *err)
{
    for (size_t i = 0; i < context->config->plan->shuffle_count; i++)
        if (!weir_shuffler_flush(outbox->shufflers[i], err))
            return false;
    count_output_partitions(outbox, context);
    return weir_producer_commit(outbox->producer, err);
}
