/* Counts the records of each key. */
#include "apps.h"

typedef struct {
    weir_store *counts;
    weir_stream *output;
} count_state;

static void process(weir_task *task, void *state, const weir_record *record)
{
    count_state *self = state;
    /* Such records lie in every partition, so no one task could give their count. */
    if (!record->key.data)
        weir_reject(task, "the record has no key to be counted under");
    void *count = weir_update(self->counts, record->key, sizeof(uint64_t));
    weir_store_be64(count, weir_load_be64(count) + 1);
}

static void send_count(weir_task *task, void *state, weir_bytes key, weir_bytes count)
{
    (void)task;
    count_state *self = state;
    char digits[WEIR_DECIMAL_SIZE];
    weir_send(self->output, key,
              count.data ? weir_decimal(digits, weir_load_be64(count.data)) : count);
}

static void declare(weir_plan *plan)
{
    weir_declare_store(
        plan, &(weir_store_spec){.name = "counts", .changed = send_count, .numbers = true});
    weir_declare_output(plan, &(weir_output_spec){.name = "output", .updates = true});
}

static void init(weir_task *task, void *state)
{
    count_state *self = state;
    self->counts = weir_task_store(task, "counts");
    self->output = weir_task_output(task, "output");
}

const weir_app weir_app_count = {
    .name = "count",
    .summary = "counts the records of each key",
    .state_size = sizeof(count_state),
    .keyed_input = true,
    .declare = declare,
    .init = init,
    .process = process,
};
