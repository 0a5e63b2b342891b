/* The rows of a plan's node, as a flow.
 *
 * Filters and projections are no operators of their own. They run in the callback of the operator
 * that takes their rows, so a row is decoded once and encoded once between two operators. The rows
 * of an input that appends are not encoded at all: its records stay as they were read, and the
 * decoded row waits in the task's state while the record is passed on. Nor are those of a join, of
 * UNNEST or of a window function, which the next callback takes at once. */
#ifndef WEIR_SQL_RUN_ROWS_H
#define WEIR_SQL_RUN_ROWS_H
#include "sql/plan/plan.h"

/* Where the row of a record is. */
typedef enum {
    WEIR_IN_VALUE,
    WEIR_IN_KEY,
    WEIR_IN_STATE,
    /* The record's value is an array of weir_value, so it must not be stored or shuffled. */
    WEIR_UNENCODED,
} weir_row_place;

typedef struct {
    weir_plan *plan;
    weir_flow *flow;
    /* The type of its records' rows, and the CALC nodes that have yet to be applied to them. */
    const weir_type *row;
    const weir_rel *const *steps;
    size_t step_count;
    weir_row_place place;
    /* The task's state is a weir_change for each input. This is the index of one. */
    size_t slot;
    /* Each record replaces the row of its key. */
    bool replaces;
} weir_rows;

/* ---- Declaring ---- */

#define WEIR_PLAN_NEW(plan, type, count) \
    ((type *)weir_plan_alloc(plan, ((count) + 1) * sizeof(type)))

/* Has dead letters show the binary rows that an operator has made as JSON objects. */
void weir_rows_show_as_json(const weir_rows *rows);
weir_rows weir_rows_with_step(weir_rows rows, const weir_rel *calc);
/* Applies the steps of rows that replace each other, so that they are still known by their key.
 * The value is then the feed's. */
weir_flow *weir_rows_map(const weir_rows *rows, const weir_feed *feed, const char *label);
/* The same if the rows replace each other, with the whole row as the value. Call it before an
 * operator that gives rows other keys, since the old row must then be stored to be removed. */
weir_rows weir_rows_settled(const weir_rows *rows, const weir_feed *feed, const char *label);

/* What happens to a row if a field of its key is NULL, and NULL matches nothing there. */
typedef struct {
    /* One for each field; NULL if NULL is a key like any other. */
    const bool *nulls_match;
    /* The row is dropped if this is 0. Otherwise this byte is added to its key. */
    uint8_t mark;
} weir_null_keys;

/* Applies the steps, and gives each record the feed's key and value. */
weir_flow *weir_rows_feed(const weir_rows *rows, const weir_feed *feed, weir_null_keys nulls,
                          const char *label);

/* ---- In a task. Those that can fail have then rejected the record or failed the task. ---- */

/* The record's row after all the steps. NULL if a step drops it or fails. */
const weir_value *weir_rows_read(const weir_rows *rows, weir_op *op, const weir_record *record);
/* `type` has a field for each expression, whose name a rejection gives. NULL on failure. The result
 * may lie in `row`. */
const weir_value *weir_compute(weir_op *op, weir_exprs list, const weir_type *type,
                               const weir_value *row);
/* Whether all the conditions are TRUE. False on failure. */
bool weir_meets(weir_op *op, weir_exprs conditions, const weir_value *row);
/* Decodes a binary row, or a key, into `values`. */
bool weir_unpack_row(weir_op *op, const weir_type *type, weir_bytes bytes, weir_value *values);
bool weir_unpack_key(weir_op *op, const weir_type *type, weir_bytes bytes, weir_value *values);
/* Emits a row with the time and the weight of the record that it came from. */
void weir_emit_row(weir_op *op, const weir_record *from, weir_bytes key, const weir_type *type,
                   const weir_value *row);

static inline weir_bytes weir_unencoded_row(const weir_type *type, const weir_value *row)
{
    return (weir_bytes){row, type->field_count * sizeof *row};
}
#endif
