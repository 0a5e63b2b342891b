#include "sql/run/rows.h"

#include "formats/json/codec.h"
#include "sql/run/keys.h"

/* ---- In a task ---- */

static bool refuse_stored(weir_op *op)
{
    weir_fail(op->task,
              "a stored or shuffled row does not fit the script, so another version of the "
              "script wrote it; run that one, or drop the state with `weir reset`");
    return false;
}

bool weir_unpack_row(weir_op *op, const weir_type *type, weir_bytes bytes, weir_value *values)
{
    return weir_row_decode(op->arena, type, bytes, values) || refuse_stored(op);
}

bool weir_unpack_key(weir_op *op, const weir_type *type, weir_bytes bytes, weir_value *values)
{
    return weir_key_decode(op->arena, type, bytes, values) || refuse_stored(op);
}

/* Whether they are neighbouring columns, in order. */
static bool is_run_of_columns(weir_exprs list)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]->kind != WEIR_EXPR_COLUMN ||
            list.items[i]->index != list.items[0]->index + i)
            return false;
    return true;
}

const weir_value *weir_compute(weir_op *op, weir_exprs list, const weir_type *type,
                               const weir_value *row)
{
    if (is_run_of_columns(list))
        return list.count ? &row[list.items[0]->index] : row;
    weir_value *values = weir_values_new(op->arena, list.count);
    for (size_t i = 0; i < list.count; i++) {
        const weir_value *found = weir_expr_find(list.items[i], row);
        if (found) {
            values[i] = *found;
            continue;
        }
        weir_eval eval = {row, op->arena, op->task, NULL};
        values[i] = list.items[i]->evaluate(list.items[i], &eval);
        if (eval.failure) {
            weir_reject(op->task, "column `%s` cannot be computed: %s", type->fields[i].name,
                        eval.failure);
            return NULL;
        }
    }
    return values;
}

bool weir_meets(weir_op *op, weir_exprs conditions, const weir_value *row)
{
    weir_eval eval = {row, op->arena, op->task, NULL};
    for (size_t i = 0; i < conditions.count; i++) {
        weir_value met = weir_expr_evaluate(conditions.items[i], &eval);
        if (eval.failure)
            weir_reject(op->task, "a condition cannot be computed: %s", eval.failure);
        if (eval.failure || met.null || !met.integer)
            return false;
    }
    return true;
}

const weir_value *weir_rows_read(const weir_rows *rows, weir_op *op, const weir_record *record)
{
    const weir_value *row;
    if (rows->place == WEIR_IN_STATE) {
        row = ((const weir_change *)op->state)[rows->slot].added;
    } else if (rows->place == WEIR_UNENCODED) {
        row = record->value.data;
    } else {
        weir_value *values = weir_values_new(op->arena, rows->row->field_count);
        bool sound = rows->place == WEIR_IN_KEY
                         ? weir_unpack_key(op, rows->row, record->key, values)
                         : weir_unpack_row(op, rows->row, record->value, values);
        row = sound ? values : NULL;
    }
    for (size_t i = 0; row && i < rows->step_count; i++) {
        const weir_rel *step = rows->steps[i];
        row = !step->conditions.count || weir_meets(op, step->conditions, row)
                  ? weir_compute(op, step->columns, step->row, row)
                  : NULL;
    }
    return row;
}

void weir_emit_row(weir_op *op, const weir_record *from, weir_bytes key, const weir_type *type,
                   const weir_value *row)
{
    weir_emit_record(op, &(weir_record){key, weir_row_encode(op->arena, type, row),
                                        .time_ms = from->time_ms, .weight = from->weight});
}

typedef struct {
    weir_rows rows;
    weir_feed feed;
    weir_null_keys nulls;
} feeder;

static weir_bytes map_value(weir_op *op, const weir_record *record)
{
    const feeder *self = op->context;
    const weir_value *row = weir_rows_read(&self->rows, op, record);
    row = row ? weir_compute(op, self->feed.value, self->feed.value_type, row) : NULL;
    return row ? weir_row_encode(op->arena, self->feed.value_type, row) : (weir_bytes){0};
}

static bool matches_nothing(const feeder *self, const weir_value *key)
{
    for (size_t i = 0; self->nulls.nulls_match && i < self->feed.key.count; i++)
        if (key[i].null && !self->nulls.nulls_match[i])
            return true;
    return false;
}

static void emit_keyed(weir_op *op, const weir_record *record)
{
    const feeder *self = op->context;
    const weir_feed *feed = &self->feed;
    const weir_value *row = weir_rows_read(&self->rows, op, record);
    const weir_value *fields = row ? weir_compute(op, feed->key, feed->key_type, row) : NULL;
    bool is_alone = fields && matches_nothing(self, fields);
    if (!fields || (is_alone && !self->nulls.mark) ||
        !(row = weir_compute(op, feed->value, feed->value_type, row)))
        return;
    weir_bytes key = weir_key_encode(op->arena, feed->key_type, NULL, fields);
    if (is_alone) {
        uint8_t *marked = memcpy(weir_arena_alloc(op->arena, key.size + 1), key.data, key.size);
        marked[key.size] = self->nulls.mark;
        key = (weir_bytes){marked, key.size + 1};
    }
    weir_record like = {.time_ms = feed->has_no_time ? 0 : record->time_ms,
                        .weight = record->weight};
    weir_emit_row(op, &like, key, feed->value_type, row);
}

/* A dead letter shows a key and a binary row as JSON objects. */
static void show(const void *context, weir_arena *arena, weir_record *record)
{
    const weir_feed *feed = context;
    weir_value *key = weir_values_new(arena, feed->key.count);
    weir_value *value = weir_values_new(arena, feed->value.count);
    if (weir_row_decode(arena, feed->value_type, record->value, value))
        record->value = weir_json_of_row(arena, feed->value_type, value);
    bool known = feed->key.count && weir_key_decode(arena, feed->key_type, record->key, key);
    record->key = known ? weir_json_of_row(arena, feed->key_type, key) : (weir_bytes){0};
}

static weir_bytes refuse_key(const void *context, weir_arena *arena, weir_bytes text,
                             bool is_prefix, const char **problem)
{
    (void)context, (void)arena, (void)is_prefix;
    *problem = "these rows cannot be looked up by a key; list them with --all";
    return text;
}

static weir_bytes parse_key(const void *context, weir_arena *arena, weir_bytes text, bool is_prefix,
                            const char **problem)
{
    const weir_feed *feed = context;
    if (!feed->key.count && feed->key_type->field_count)
        return refuse_key(context, arena, text, is_prefix, problem);
    return weir_parse_row_key(arena, feed->key_type, text, is_prefix, problem);
}

/* ---- Declaring ---- */

static void show_row(const void *context, weir_arena *arena, weir_record *record)
{
    const weir_type *type = context;
    weir_value *row = weir_values_new(arena, type->field_count);
    /* A row that is all key has an empty value. */
    if (weir_row_decode(arena, type, record->value, row) ||
        weir_key_decode(arena, type, record->key, row))
        record->value = weir_json_of_row(arena, type, row);
    record->key = (weir_bytes){0};
}

static void show_unencoded_row(const void *context, weir_arena *arena, weir_record *record)
{
    record->value = weir_json_of_row(arena, context, record->value.data);
    record->key = (weir_bytes){0};
}

void weir_rows_show_as_json(const weir_rows *rows)
{
    weir_contents contents = {.show = rows->place == WEIR_UNENCODED ? show_unencoded_row : show_row,
                              .context = rows->row,
                              refuse_key};
    if (rows->place != WEIR_IN_STATE && !rows->step_count)
        weir_set_contents(rows->flow, &contents);
}

weir_rows weir_rows_with_step(weir_rows rows, const weir_rel *calc)
{
    const weir_rel **steps = WEIR_PLAN_NEW(rows.plan, const weir_rel *, rows.step_count);
    for (size_t i = 0; i < rows.step_count; i++)
        steps[i] = rows.steps[i];
    steps[rows.step_count++] = calc;
    rows.steps = steps;
    return rows;
}

static feeder *feeder_new(const weir_rows *rows, const weir_feed *feed)
{
    feeder *self = WEIR_PLAN_NEW(rows->plan, feeder, 0);
    *self = (feeder){.rows = *rows, .feed = *feed};
    return self;
}

static weir_flow *describe(weir_flow *flow, feeder *self, const char *label)
{
    weir_set_label(weir_set_context(flow, self), label);
    return weir_set_contents(flow,
                             &(weir_contents){self->feed.layout, show, &self->feed, parse_key});
}

weir_flow *weir_rows_map(const weir_rows *rows, const weir_feed *feed, const char *label)
{
    feeder *self = feeder_new(rows, feed);
    /* The records keep a key that is not the feed's, so a dead letter shows none. */
    self->feed.key.count = 0;
    return describe(weir_map(rows->flow, map_value), self, label);
}

weir_rows weir_rows_settled(const weir_rows *rows, const weir_feed *feed, const char *label)
{
    if (!rows->replaces)
        return *rows;
    return (weir_rows){rows->plan, weir_rows_map(rows, feed, label), .row = feed->value_type};
}

weir_flow *weir_rows_feed(const weir_rows *rows, const weir_feed *feed, weir_null_keys nulls,
                          const char *label)
{
    weir_rows settled = weir_rows_settled(rows, feed->whole, label);
    feeder *self = feeder_new(&settled, feed);
    self->nulls = nulls;
    return describe(weir_set_single(weir_flat_map(settled.flow, emit_keyed)), self, label);
}
