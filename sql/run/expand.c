/* Declares the nodes that have no state, but may give several rows for one: UNNEST, a window
 * function that no aggregate has taken over, and UNION. */
#include "sql/run/declare.h"

typedef struct {
    const weir_rel *rel;
    weir_rows input;
} expander;

/* The record's row, with room for the node's own columns after it. */
static weir_value *widened(const expander *self, weir_op *op, const weir_record *record)
{
    const weir_value *row = weir_rows_read(&self->input, op, record);
    if (!row)
        return NULL;
    return memcpy(weir_values_new(op->arena, weir_rel_width(self->rel)), row,
                  weir_rel_width(self->rel->inputs[0]) * sizeof *row);
}

static weir_rows expand(const weir_operator *node, const weir_rows *input, const char *label,
                        void (*emit)(weir_op *op, const weir_record *record))
{
    expander *self = WEIR_PLAN_NEW(input->plan, expander, 0);
    *self = (expander){node->rel, weir_rows_settled(input, &node->feeds[0], label)};
    weir_flow *flow =
        weir_set_label(weir_set_context(weir_flat_map(self->input.flow, emit), self), label);
    return (weir_rows){input->plan, flow, node->rel->row, .place = WEIR_UNENCODED};
}

static void emit_widened(weir_op *op, const weir_value *row, int64_t time_ms, int64_t weight)
{
    const expander *self = op->context;
    weir_emit_record(op, &(weir_record){.value = weir_unencoded_row(self->rel->row, row),
                                        .time_ms = time_ms,
                                        .weight = weight});
}

/* ---- UNNEST ---- */

static void put_item(const weir_type *list, const weir_value *items, size_t index, weir_value *to)
{
    if (list->kind == WEIR_TYPE_MAP) {
        to[0] = items[2 * index];
        to[1] = items[2 * index + 1];
    } else if (list->element->kind != WEIR_TYPE_ROW) {
        to[0] = items[index];
    } else {
        for (size_t i = 0; i < list->element->field_count; i++)
            to[i] = items[index].null ? WEIR_NULL_VALUE : items[index].list.items[i];
    }
}

static void emit_items(weir_op *op, const weir_record *record)
{
    static const weir_row_field name = {.name = "UNNEST"};
    const expander *self = op->context;
    const weir_rel *rel = self->rel;
    weir_value *row = widened(self, op, record);
    const weir_value *list =
        row ? weir_compute(op, rel->columns, &(weir_type){.fields = &name}, row) : NULL;
    if (!list)
        return;
    size_t first = weir_rel_width(rel->inputs[0]);
    bool matched = false;
    for (size_t i = 0; !list->null && i < list->list.count; i++) {
        put_item(rel->columns.items[0]->type, list->list.items, i, row + first);
        if (rel->ordinality)
            row[weir_rel_width(rel) - 1] = (weir_value){.integer = (int64_t)i + 1};
        if (weir_meets(op, rel->conditions, row)) {
            matched = true;
            emit_widened(op, row, record->time_ms, record->weight);
        }
    }
    if (matched || !rel->keeps[0])
        return;
    for (size_t i = first; i < weir_rel_width(rel); i++)
        row[i] = WEIR_NULL_VALUE;
    emit_widened(op, row, record->time_ms, record->weight);
}

weir_rows weir_run_unnest(const weir_operator *node, const weir_rows *input)
{
    return expand(node, input, "unnest", emit_items);
}

/* ---- Windows ---- */

static int64_t local_time(weir_op *op, const weir_sql_window *window, int64_t time_ms)
{
    return weir_window_bound(op, window, time_ms).integer;
}

/* The instant that a local time stands for: the later of two, if the clocks go back around it. */
static int64_t instant_of(weir_op *op, const weir_sql_window *window, int64_t local_ms)
{
    const int64_t day_ms = INT64_C(24) * 60 * 60 * 1000;
    int64_t before_ms = 2 * local_ms - day_ms - local_time(op, window, local_ms - day_ms);
    int64_t after_ms = 2 * local_ms + day_ms - local_time(op, window, local_ms + day_ms);
    int64_t later_ms = WEIR_MAX(before_ms, after_ms);
    int64_t earlier_ms = WEIR_MIN(before_ms, after_ms);
    bool only_earlier = earlier_ms != later_ms && local_time(op, window, later_ms) != local_ms &&
                        local_time(op, window, earlier_ms) == local_ms;
    return only_earlier ? earlier_ms : later_ms;
}

static void emit_windows(weir_op *op, const weir_record *record)
{
    const expander *self = op->context;
    const weir_sql_window *window = self->rel->window;
    weir_value *row = widened(self, op, record);
    if (!row)
        return;
    weir_value *bounds = row + weir_rel_width(self->rel->inputs[0]);
    bool cumulates = window->function == WEIR_CUMULATE;
    int64_t period_ms = cumulates ? window->size_ms : window->slide_ms;
    int64_t time_ms = window->by_clock ? weir_clock(op->task) : record->time_ms;
    if (window->in_local_time)
        time_ms = local_time(op, window, time_ms);
    int64_t into_ms = ((time_ms - window->offset_ms) % period_ms + period_ms) % period_ms;
    int64_t last_start_ms = time_ms - into_ms;
    for (int64_t end_ms = last_start_ms + window->size_ms; end_ms > time_ms;
         end_ms -= window->slide_ms) {
        int64_t start_ms = cumulates ? last_start_ms : end_ms - window->size_ms;
        int64_t last_ms = end_ms - 1;
        if (window->in_local_time) {
            bounds[0] = (weir_value){.integer = start_ms};
            bounds[1] = (weir_value){.integer = end_ms};
            last_ms = instant_of(op, window, last_ms);
        } else {
            bounds[0] = weir_window_bound(op, window, start_ms);
            bounds[1] = weir_window_bound(op, window, end_ms);
        }
        bounds[2] = (weir_value){.integer = last_ms};
        emit_widened(op, row, window->by_clock ? record->time_ms : last_ms, record->weight);
    }
}

weir_rows weir_run_window(const weir_operator *node, const weir_rows *input)
{
    return expand(node, input, "window", emit_windows);
}

/* ---- UNION ---- */

weir_rows weir_run_union(const weir_operator *node, const weir_rows inputs[WEIR_SIDE_COUNT])
{
    weir_flow *left = weir_rows_feed(&inputs[0], &node->feeds[0], (weir_null_keys){0}, "union");
    weir_flow *right = weir_rows_feed(&inputs[1], &node->feeds[1], (weir_null_keys){0}, "union");
    return (weir_rows){inputs->plan, weir_merge(left, right), .row = node->rel->row};
}
