/* A running total per key. The store holds each under the key as it is. */
#include "operators/fold.h"

typedef struct {
    weir_folder folder;
    bool each_record;
} aggregate;

typedef struct {
    weir_keyed_node keyed;
    /* The latest time of a record since the task started. */
    int64_t latest_ms;
    /* What push_one sends. */
    weir_record one;
} aggregate_node;

static void emit(weir_keyed_node *node, weir_bytes key, weir_bytes total, int64_t time_ms)
{
    if (total.data)
        weir_fold_emit(node, (weir_total){.key = key, .value = total}, time_ms);
    else
        weir_node_make(&node->node, key, total, time_ms);
}

static void changed(weir_task *task, void *state, weir_bytes key, weir_bytes total)
{
    aggregate_node *node = weir_node_enter(task, state);
    if (!weir_is_layout_key(key))
        emit(&node->keyed, key, total, weir_keyed_timely(&node->keyed, node->latest_ms));
}

static void take(aggregate_node *node, const weir_record *part)
{
    weir_keyed_node *keyed = &node->keyed;
    if (!weir_keyed_begin(keyed))
        return;
    weir_fold_into(keyed, part->key, part);
    weir_keyed_renew(keyed);
    node->latest_ms = weir_later(node->latest_ms, part->time_ms);
    if (((const aggregate *)keyed->node.flow)->each_record)
        emit(keyed, part->key, weir_get(keyed->store, part->key), part->time_ms);
}

static void receive(weir_task *task, void *state, const weir_record *part)
{
    take(weir_node_enter(task, state), part);
}

static void push(weir_node *base, const weir_record *record)
{
    aggregate_node *node = (aggregate_node *)base;
    if (!weir_keyed_has_plain_key(&node->keyed, record))
        return;
    weir_arena_clear(&base->scratch);
    weir_record part = weir_fold_part(&node->keyed, record);
    if (node->keyed.shuffles[0])
        weir_send_record(node->keyed.shuffles[0], &part);
    else
        take(node, &part);
}

/* The same for a count that is shuffled, where each instruction shows: see the word count. */
static void push_one(weir_node *base, const weir_record *record)
{
    if (!record->key.size || *(const uint8_t *)record->key.data == UINT8_MAX) {
        push(base, record);
        return;
    }
    aggregate_node *node = (aggregate_node *)base;
    /* Field by field, as it was just stored. One wide load would wait for all that came before. */
    node->one.key.data = record->key.data;
    node->one.key.size = record->key.size;
    node->one.value = weir_count_of_one();
    node->one.time_ms = record->time_ms;
    weir_send_record(node->keyed.shuffles[0], &node->one);
}

weir_flow *weir_aggregate(weir_flow *flow, const weir_aggregate_spec *spec)
{
    aggregate *self =
        weir_keyed_new(flow->plan, spec->name, flow->traits, sizeof *self, sizeof(aggregate_node));
    weir_folder *folder = &self->folder;
    weir_keyed *keyed = &folder->keyed;
    bool shuffles = weir_keyed_needs_shuffle(&flow->traits);
    self->each_record = spec->each_record;
    weir_folder_init(folder, &spec->fold, shuffles && !spec->each_record);
    if (shuffles)
        weir_keyed_declare_shuffle(keyed, 0, weir_folder_parts(folder),
                                   weir_folder_shuffle(folder, receive));
    weir_keyed_declare_store(
        keyed, weir_flow_format(flow->plan, "aggregate, %s", weir_folder_describe(folder)),
        (weir_store_spec){.changed = spec->each_record ? NULL : changed, .ttl_ms = spec->ttl_ms});
    keyed->flow.traits.updates = true;
    keyed->flow.traits.at_commit = !spec->each_record;
    weir_flow_connect(flow, &keyed->flow, folder->counts && folder->merges ? push_one : push);
    return &keyed->flow;
}
