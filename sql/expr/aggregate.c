/* The calls of one operator, as one fold.
 *
 * A call whose state is a few numbers has those in the fold's total. Any other call needs items:
 * its rows of arguments, encoded so that they sort as it wants them. Where the operator has
 * measures, they keep the items, or only the least or the greatest. Elsewhere the fold is a
 * `reduce`, whose total has each such call's items after the numbers. That is also so for
 * FIRST_VALUE and LAST_VALUE over updates, as only a list keeps the order of arrival. */
#include "formats/row/row.h"
#include "sql/expr/aggregate_function.h"
#include "sql/expr/function.h"

enum { MEASURE_LIMIT = 64, NUMBER_SIZE = 8, POSITION_SIZE = 3 * NUMBER_SIZE };

typedef struct {
    weir_aggregate_call call;
    /* Where its numbers are in the total. The size is 0 if it needs items. */
    size_t offset;
    size_t size;
    /* For items: the type of its rows of arguments, and which of them it needs. */
    weir_type row;
    weir_measure_kind needs;
    size_t measure;
    /* An item starts with its record's time, partition and offset. */
    bool positioned;
    /* All items are kept, and each starts with a sign: a row may be removed before it is added. */
    bool is_signed;
    /* Its items are those of the call before it, which differs at most in its filter. */
    bool repeats;
} part;

struct weir_aggregator_parts {
    const weir_type *input;
    part *parts;
    size_t count;
    size_t size;
    /* Every call is COUNT(*), or a measure. */
    bool counts;
};

static const struct weir_aggregator_parts *parts_of(const void *context)
{
    return (*(const weir_aggregator *const *)context)->parts;
}

/* ---- Rows ---- */

static bool begin(weir_op *op, const struct weir_aggregator_parts *all, const weir_record *record,
                  weir_eval *eval)
{
    weir_value *row = weir_values_new(op->arena, all->input->field_count);
    *eval = (weir_eval){.row = row, .arena = op->arena, .task = op->task};
    if (weir_row_decode(op->arena, all->input, record->value, row))
        return true;
    weir_fail(op->task, "an aggregate met a row of another version of the script");
    return false;
}

static bool passes(const weir_aggregate_call *call, weir_eval *eval)
{
    weir_value kept =
        call->filter ? weir_expr_evaluate(call->filter, eval) : weir_integer_value(true);
    return !kept.null && kept.integer;
}

static void add_numbers(const struct weir_aggregator_parts *all, void *total, weir_eval *eval,
                        int sign)
{
    for (const part *each = all->parts; each < all->parts + all->count; each++) {
        const weir_aggregate_call *call = &each->call;
        if (!each->size || !passes(call, eval))
            continue;
        weir_value value =
            call->arg_count ? weir_expr_evaluate(call->args[0], eval) : (weir_value){0};
        if (!value.null)
            weir_sums_add(call, (void *)((char *)total + each->offset), value, sign);
    }
}

/* Null if the row does not count. */
static weir_bytes item_of(const part *self, const weir_record *record, weir_eval *eval)
{
    const weir_aggregate_call *call = &self->call;
    if (!passes(call, eval))
        return (weir_bytes){0};
    weir_value *args = weir_values_new(eval->arena, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++)
        if (!weir_aggregate_takes(call, args[i] = weir_expr_evaluate(call->args[i], eval)))
            return (weir_bytes){0};
    weir_bytes key = weir_key_encode(eval->arena, &self->row, NULL, args);
    if (!self->positioned)
        return key;
    weir_builder item = {.arena = eval->arena};
    const int64_t position[] = {record->time_ms, record->partition, record->offset};
    for (size_t i = 0; i < WEIR_COUNT(position); i++)
        weir_store_be64(weir_builder_extend(&item, NUMBER_SIZE), (uint64_t)position[i] + 1);
    weir_builder_add(&item, key);
    return weir_built(&item);
}

/* ---- The fold's callbacks ---- */

static void add(weir_op *op, void *total, const weir_record *record)
{
    weir_eval eval;
    if (begin(op, parts_of(op->context), record, &eval))
        add_numbers(parts_of(op->context), total, &eval, 1);
}

static void subtract(weir_op *op, void *total, const weir_record *record)
{
    weir_eval eval;
    if (begin(op, parts_of(op->context), record, &eval))
        add_numbers(parts_of(op->context), total, &eval, -1);
}

static void merge(void *context, void *total, const void *other)
{
    const struct weir_aggregator_parts *all = parts_of(context);
    for (const part *each = all->parts; each < all->parts + all->count; each++)
        if (each->size)
            weir_sums_merge(&each->call, (void *)((char *)total + each->offset),
                            (const void *)((const char *)other + each->offset));
}

static void measure_all(weir_op *op, const weir_record *record, weir_bytes *values)
{
    const struct weir_aggregator_parts *all = parts_of(op->context);
    weir_eval eval;
    if (!begin(op, all, record, &eval))
        return;
    weir_bytes item = {0};
    for (const part *each = all->parts; each < all->parts + all->count; each++) {
        if (each->size)
            continue;
        if (each->repeats && item.data)
            values[each->measure] = passes(&each->call, &eval) ? item : (weir_bytes){0};
        else
            values[each->measure] = item = item_of(each, record, &eval);
    }
}

/* In a `reduce`, an item follows its size, and so do all the items of a call. */
static weir_bytes take_sized(weir_bytes *rest)
{
    if (rest->size < NUMBER_SIZE)
        return (weir_bytes){0};
    size_t end = NUMBER_SIZE + WEIR_MIN(weir_load_be64(rest->data), rest->size - NUMBER_SIZE);
    weir_bytes content = weir_slice(*rest, NUMBER_SIZE, end);
    *rest = weir_slice(*rest, end, rest->size);
    return content;
}

static void add_sized(weir_builder *to, weir_bytes content)
{
    weir_store_be64(weir_builder_extend(to, NUMBER_SIZE), content.size);
    weir_builder_add(to, content);
}

/* The call's items, with one more. Records come in order, so a later one always sorts last. */
static weir_bytes with_item(const part *self, weir_bytes items, weir_bytes item, weir_arena *arena)
{
    weir_aggregate_kind kind = self->call.function->kind;
    weir_builder more = {.arena = arena};
    weir_bytes rest = items;
    if (self->needs == WEIR_MINIMUM || self->needs == WEIR_MAXIMUM) {
        int order = kind >= WEIR_FIRST_OF ? 1 : weir_bytes_compare(item, take_sized(&rest));
        if (items.size && (self->needs == WEIR_MINIMUM ? order >= 0 : order <= 0))
            return items;
    } else {
        while (self->call.distinct && rest.size)
            if (weir_bytes_equal(take_sized(&rest), item))
                return items;
        weir_builder_add(&more, items);
    }
    add_sized(&more, item);
    return weir_built(&more);
}

/* An item cancels the earliest that differs only in its sign. */
static weir_bytes with_signed_item(weir_bytes items, weir_bytes item, int sign, weir_arena *arena)
{
    char mark = sign > 0 ? '+' : '-';
    weir_builder more = {.arena = arena};
    for (weir_bytes rest = items; rest.size;) {
        size_t start = items.size - rest.size;
        weir_bytes each = take_sized(&rest);
        if (each.size && *(const char *)each.data != mark &&
            weir_bytes_equal(weir_slice(each, 1, each.size), item)) {
            weir_builder_add(&more, weir_slice(items, 0, start));
            weir_builder_add(&more, rest);
            return weir_built(&more);
        }
    }
    weir_builder_add(&more, items);
    weir_store_be64(weir_builder_extend(&more, NUMBER_SIZE), item.size + 1);
    weir_builder_add(&more, (weir_bytes){&mark, 1});
    weir_builder_add(&more, item);
    return weir_built(&more);
}

static weir_bytes change(weir_op *op, weir_bytes total, const weir_record *record, int sign)
{
    const struct weir_aggregator_parts *all = parts_of(op->context);
    weir_eval eval;
    if (!begin(op, all, record, &eval))
        return total;
    weir_builder next = {.arena = op->arena};
    void *numbers = memset(weir_builder_extend(&next, all->size), 0, all->size);
    weir_bytes rest = {0};
    if (total.data && total.size >= all->size) {
        memcpy(numbers, total.data, all->size);
        rest = weir_slice(total, all->size, total.size);
    }
    add_numbers(all, numbers, &eval, sign);
    for (const part *each = all->parts; each < all->parts + all->count; each++) {
        if (each->size)
            continue;
        weir_bytes items = take_sized(&rest);
        weir_bytes item = item_of(each, record, &eval);
        if (item.data)
            items = each->is_signed ? with_signed_item(items, item, sign, op->arena)
                                    : with_item(each, items, item, op->arena);
        add_sized(&next, items);
    }
    return weir_built(&next);
}

static weir_bytes reduce(weir_op *op, weir_bytes total, const weir_record *record)
{
    return change(op, total, record, 1);
}

static weir_bytes retract(weir_op *op, weir_bytes total, const weir_record *record)
{
    return change(op, total, record, -1);
}

/* ---- Results ---- */

static void add_row(const part *self, weir_builder *rows, weir_bytes item, int64_t copies,
                    weir_eval *eval)
{
    weir_value *args = weir_values_new(eval->arena, self->call.arg_count);
    weir_value row = weir_list_value(args, self->call.arg_count);
    size_t skipped = self->positioned ? POSITION_SIZE : self->is_signed;
    if (item.size < skipped ||
        !weir_key_decode(eval->arena, &self->row, weir_slice(item, skipped, item.size), args))
        weir_eval_fail(eval, "an aggregate met state of another version of the script");
    for (; copies > 0 && !eval->failure; copies--)
        weir_builder_add(rows, (weir_bytes){&row, sizeof row});
}

/* The items are those of a measure, or else of a `reduce`. */
static weir_value result_of_items(const part *self, const weir_measured *measured, weir_bytes items,
                                  weir_eval *eval)
{
    if (measured && self->needs == WEIR_DISTINCT)
        return weir_integer_value(measured->count);
    weir_builder rows = {.arena = eval->arena};
    while (items.size) {
        weir_bytes item = take_sized(&items);
        if (!self->is_signed || weir_starts_with(item, "+"))
            add_row(self, &rows, item, 1, eval);
    }
    if (measured && measured->value.data)
        add_row(self, &rows, measured->value, 1, eval);
    for (int64_t i = 0; measured && i < measured->count; i++)
        add_row(self, &rows, measured->values[i], self->call.distinct ? 1 : measured->copies[i],
                eval);
    return weir_aggregate_rows(&self->call, (void *)rows.data, rows.size / sizeof(weir_value),
                               eval);
}

void weir_aggregator_results(const weir_aggregator *aggregator, const weir_total *total,
                             weir_eval *eval, weir_value *results)
{
    static const weir_sums none;
    const struct weir_aggregator_parts *all = aggregator->parts;
    bool measures = total && aggregator->fold.measure_count;
    weir_bytes rest = total && aggregator->fold.reduce
                          ? weir_slice(total->value, all->size, total->value.size)
                          : (weir_bytes){0};
    for (size_t i = 0; i < all->count; i++) {
        const part *each = &all->parts[i];
        if (!each->size)
            results[i] = result_of_items(each, measures ? &total->measured[each->measure] : NULL,
                                         take_sized(&rest), eval);
        else if (total && all->counts)
            results[i] = weir_integer_value(total->count);
        else
            results[i] = weir_sums_result(
                &each->call,
                total ? (const void *)((const char *)total->value.data + each->offset) : &none,
                eval);
    }
}

/* ---- Planning ---- */

static bool is_extreme(const part *self)
{
    return self->call.function->kind == WEIR_LEAST_OF ||
           self->call.function->kind == WEIR_GREATEST_OF;
}

static void plan_items(weir_sql_script *script, part *self, weir_fold_use use)
{
    const weir_aggregate_call *call = &self->call;
    weir_aggregate_kind kind = call->function->kind;
    weir_row_field *fields = WEIR_SQL_NEW(script, weir_row_field, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++)
        fields[i] = (weir_row_field){"", call->args[i]->type};
    self->row = (weir_type){WEIR_TYPE_ROW, .fields = fields, .field_count = call->arg_count};
    self->positioned = kind >= WEIR_FIRST_OF && use == WEIR_FOLD_APPENDS;
    if (kind == WEIR_LEAST_OF || kind == WEIR_FIRST_OF)
        self->needs = WEIR_MINIMUM;
    else if (kind == WEIR_GREATEST_OF || kind == WEIR_LAST_OF)
        self->needs = WEIR_MAXIMUM;
    else
        self->needs = kind == WEIR_COUNT_OF ? WEIR_DISTINCT : WEIR_VALUES;
}

static bool has_same_items(const weir_aggregate_call *one, const weir_aggregate_call *other)
{
    return one->function == other->function && one->distinct == other->distinct &&
           one->arg_count == 1 && other->arg_count == 1 && one->args[0]->kind == WEIR_EXPR_COLUMN &&
           other->args[0]->kind == WEIR_EXPR_COLUMN && one->args[0]->index == other->args[0]->index;
}

static bool plan_part(weir_sql_script *script, weir_aggregator *self,
                      struct weir_aggregator_parts *all, part *each, weir_fold_use use)
{
    const weir_aggregate_call *call = &each->call;
    weir_aggregate_kind kind = call->function->kind;
    if (kind == WEIR_LAG_OF && use != WEIR_FOLD_SLIDING)
        return weir_sql_fail(script, call->at, "LAG needs OVER (ORDER BY a time attribute)");
    each->offset = all->size;
    each->size = is_extreme(each) && use == WEIR_FOLD_UPDATES ? 0 : weir_sums_size(call);
    all->size += each->size;
    all->counts &= !each->size || (!call->arg_count && !call->filter);
    if (!each->size) {
        plan_items(script, each, use);
        each->measure = self->fold.measure_count++;
        self->grows |= each->needs >= WEIR_DISTINCT || use == WEIR_FOLD_UPDATES;
    }
    return self->fold.measure_count <= MEASURE_LIMIT ||
           weir_sql_fail(script, call->at,
                         "one query may have at most %d aggregates that keep their values, such as "
                         "those with DISTINCT",
                         MEASURE_LIMIT);
}

const weir_aggregator *weir_aggregator_new(weir_sql_script *script, const weir_type *input,
                                           const weir_aggregate_call *calls, size_t count,
                                           weir_fold_use use)
{
    weir_aggregator *self = WEIR_SQL_NEW(script, weir_aggregator, 1);
    struct weir_aggregator_parts *all = WEIR_SQL_NEW(script, struct weir_aggregator_parts, 1);
    weir_measure *measures = WEIR_SQL_NEW(script, weir_measure, count + 1);
    *all = (struct weir_aggregator_parts){input, WEIR_SQL_NEW(script, part, count + 1), count,
                                          .counts = true};
    self->parts = all;
    bool subtracts = true;
    bool lists_updates = false;
    for (size_t i = 0; use == WEIR_FOLD_UPDATES && i < count; i++)
        lists_updates |=
            calls[i].function->kind == WEIR_FIRST_OF || calls[i].function->kind == WEIR_LAST_OF;
    for (size_t i = 0; i < count; i++) {
        part *each = &all->parts[i];
        each->call = calls[i];
        each->is_signed = lists_updates;
        each->repeats = i && has_same_items(&calls[i], &calls[i - 1]);
        if (!plan_part(script, self, all, each, use))
            return NULL;
        subtracts &= !each->size || !is_extreme(each);
        if (!each->size)
            measures[each->measure] = (weir_measure){.kind = each->needs};
    }
    if (self->fold.measure_count &&
        (use == WEIR_FOLD_SESSIONS || use == WEIR_FOLD_SLIDING || lists_updates)) {
        all->counts = false;
        self->fold = (weir_fold){.reduce = reduce, .retract = lists_updates ? retract : NULL};
        self->ordered = use == WEIR_FOLD_SESSIONS;
        return self;
    }
    if (!all->counts)
        self->fold = (weir_fold){all->size, add, .subtract = subtracts ? subtract : NULL,
                                 .merge_with = merge, .measure_count = self->fold.measure_count};
    self->fold.measures = self->fold.measure_count ? measures : NULL;
    self->fold.measure_all = measure_all;
    return self;
}
