/* The word count again, written with operators. */
#include "apps.h"
#include "words.h"

static void emit_word(void *op, weir_bytes word)
{
    weir_emit(op, word, (weir_bytes){0});
}

static void split_line(weir_op *op, const weir_record *line)
{
    if (!weir_split_words(op->state, line->value, emit_word, op))
        weir_fail(op->task, "out of memory for a line of %zu bytes", line->value.size);
}

static void declare(weir_plan *plan)
{
    weir_flow *words = weir_flat_map(weir_from(plan, &(weir_from_spec){0}), split_line);
    weir_send_to(weir_aggregate(words, &(weir_aggregate_spec){.name = "counts"}), "output");
}

static void close_task(weir_task *task, void *splitter)
{
    (void)task;
    weir_splitter_free(splitter);
}

const weir_app weir_app_wordcount_operators = {
    .name = "wordcount-operators",
    .summary = "the same word count, written with operators",
    .state_size = sizeof(weir_splitter),
    .declare = declare,
    .close = close_task,
};
