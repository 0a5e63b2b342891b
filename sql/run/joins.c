/* Declares a join of any kind. */
#include "sql/run/declare.h"

static weir_bytes pair_of(weir_op *op, const weir_record *left, const weir_record *right)
{
    const weir_operator *node = op->context;
    const weir_record *records[WEIR_SIDE_COUNT] = {left, right};
    weir_value *row = weir_values_new(op->arena, weir_rel_width(node->rel));
    weir_value *part = row;
    for (size_t side = 0; side < WEIR_SIDE_COUNT; side++) {
        const weir_type *type = node->feeds[side].value_type;
        if (records[side] && !weir_unpack_row(op, type, records[side]->value, part))
            return (weir_bytes){0};
        for (size_t i = 0; !records[side] && i < type->field_count; i++)
            part[i] = WEIR_NULL_VALUE;
        part += type->field_count;
    }
    if (left && right && !weir_meets(op, node->rel->residual, row))
        return (weir_bytes){0};
    return weir_unencoded_row(node->rel->row, row);
}

static weir_flow *feed_side(const weir_operator *node, const weir_rows *rows, const weir_feed *feed,
                            const bool *nulls_match, size_t side)
{
    /* The two sides have different marks, so their rows with NULL keys never meet. */
    weir_null_keys nulls = {nulls_match, node->rel->keeps[side] ? (uint8_t)(1 + side) : 0};
    return weir_rows_feed(rows, feed, nulls, node->name);
}

/* Joins a table by its own key, whose fields are the join's in the order of `fields`. */
static weir_flow *look_up_by_key(const weir_operator *node, const weir_rows inputs[WEIR_SIDE_COUNT],
                                 const size_t *fields, const weir_join_spec *spec)
{
    weir_plan *plan = inputs->plan;
    const weir_feed *given = &node->feeds[WEIR_LEFT_SIDE];
    size_t count = given->key.count;
    weir_feed feed = *given;
    feed.key.items = WEIR_PLAN_NEW(plan, const weir_expr *, count);
    weir_row_field *types = WEIR_PLAN_NEW(plan, weir_row_field, count);
    for (size_t i = 0; i < count; i++) {
        feed.key.items[i] = given->key.items[fields[i]];
        types[i] = given->key_type->fields[fields[i]];
    }
    weir_type *key_type = WEIR_PLAN_NEW(plan, weir_type, 0);
    *key_type = (weir_type){WEIR_TYPE_ROW, .fields = types, .field_count = count};
    feed.key_type = key_type;
    /* A primary key is never NULL, so a NULL finds no row by itself. */
    weir_flow *left = feed_side(node, &inputs[WEIR_LEFT_SIDE], &feed, NULL, WEIR_LEFT_SIDE);
    return weir_join(
        weir_to_appends(left),
        weir_rows_map(&inputs[WEIR_RIGHT_SIDE], &node->feeds[WEIR_RIGHT_SIDE], node->name), spec);
}

static weir_flow *join(const weir_operator *node, const weir_rows inputs[WEIR_SIDE_COUNT])
{
    const weir_rel *rel = node->rel;
    weir_join_spec spec = {.name = node->name,
                           .join = pair_of,
                           .left = rel->keeps[WEIR_LEFT_SIDE],
                           .right = rel->keeps[WEIR_RIGHT_SIDE],
                           .context = (void *)node,
                           .conditional = rel->residual.count,
                           .as_of = rel->join >= WEIR_JOIN_TABLE && !rel->by_clock,
                           .by_clock = rel->by_clock,
                           .pair_time = rel->pair_time};
    bool is_timeless = rel->join == WEIR_JOIN_REGULAR && !rel->ttl_ms[0] && !rel->ttl_ms[1];
    spec.grace_ms = is_timeless ? 0 : weir_grace_of(rel);
    const size_t *fields =
        rel->join == WEIR_JOIN_TABLE ? node->feeds[WEIR_RIGHT_SIDE].own_key : NULL;
    if (fields)
        return look_up_by_key(node, inputs, fields, &spec);
    weir_flow *left =
        feed_side(node, &inputs[0], &node->feeds[0], rel->nulls_match, WEIR_LEFT_SIDE);
    weir_flow *right =
        feed_side(node, &inputs[1], &node->feeds[1], rel->nulls_match, WEIR_RIGHT_SIDE);
    if (is_timeless)
        return weir_join_tables(left, right, &spec);
    spec.between = rel->join < WEIR_JOIN_TABLE;
    spec.lower_ms = rel->lower_ms;
    spec.upper_ms = rel->upper_ms;
    /* With a TTL, a row meets those that come while it is kept. */
    if (rel->join == WEIR_JOIN_REGULAR) {
        spec.early = spec.left || spec.right;
        spec.lower_ms =
            rel->ttl_ms[WEIR_RIGHT_SIDE] ? 1 - rel->ttl_ms[WEIR_RIGHT_SIDE] : -WEIR_SQL_SPAN_LIMIT;
        spec.upper_ms =
            rel->ttl_ms[WEIR_LEFT_SIDE] ? rel->ttl_ms[WEIR_LEFT_SIDE] - 1 : WEIR_SQL_SPAN_LIMIT;
    }
    return weir_join(weir_to_appends(left),
                     rel->join == WEIR_JOIN_TABLE ? right : weir_to_appends(right), &spec);
}

weir_rows weir_run_join(const weir_operator *node, const weir_rows inputs[WEIR_SIDE_COUNT])
{
    return (weir_rows){inputs->plan, join(node, inputs), node->rel->row, .place = WEIR_UNENCODED};
}
