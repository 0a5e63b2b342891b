/* Adds to each record's value a bar, and the value that a table had for its key at its time. */
#include "apps.h"

static weir_bytes append_row(weir_op *op, const weir_record *record, const weir_record *row)
{
    weir_bytes head = record->value.data ? record->value : weir_text("");
    weir_bytes tail = row ? row->value : weir_text("");
    char *value = weir_arena_alloc(op->arena, head.size + 1 + tail.size);
    memcpy(value, head.data, head.size);
    value[head.size] = '|';
    memcpy(value + head.size + 1, tail.data, tail.size);
    return (weir_bytes){value, head.size + 1 + tail.size};
}

static void declare(weir_plan *plan)
{
    weir_flow *records = weir_from(plan, &(weir_from_spec){.keyed = true});
    weir_flow *table =
        weir_from(plan, &(weir_from_spec){.name = "table", .keyed = true, .table = true});
    weir_flow *enriched = weir_join(
        records, table, &(weir_join_spec){.name = "rows", .join = append_row, .left = true});
    weir_send_to(enriched, "output");
}

const weir_app weir_app_enrich = {
    .name = "enrich",
    .summary = "joins keyed records with a table",
    .declare = declare,
};
