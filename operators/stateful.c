/* A flat map with a store. */
#include "operators/keyed.h"

typedef struct {
    weir_keyed keyed;
    weir_stateful_spec spec;
} stateful;

static void process(weir_keyed_node *node, const weir_record *record)
{
    if (!weir_keyed_begin(node))
        return;
    node->node.emitted = *record;
    ((const stateful *)node->node.flow)
        ->spec.process(weir_node_op(&node->node), node->store, record);
    weir_keyed_renew(node);
}

static void receive(weir_task *task, void *state, const weir_record *record)
{
    process(weir_node_enter(task, state), record);
}

static void push(weir_node *base, const weir_record *record)
{
    weir_keyed_node *node = (weir_keyed_node *)base;
    if (!weir_keyed_has_plain_key(node, record))
        return;
    weir_arena_clear(&base->scratch);
    if (node->shuffles[0])
        weir_send_record(node->shuffles[0], record);
    else
        process(node, record);
}

weir_flow *weir_stateful(weir_flow *flow, const weir_stateful_spec *spec)
{
    stateful *self =
        weir_keyed_new(flow->plan, spec->name, flow->traits, sizeof *self, sizeof(weir_keyed_node));
    weir_flow_require(flow->plan, spec->process, spec->name, "give it a `process` function");
    self->spec = *spec;
    if (weir_keyed_needs_shuffle(&flow->traits))
        weir_keyed_declare_shuffle(&self->keyed, 0, "records",
                                   (weir_shuffle_spec){.receive = receive});
    weir_keyed_declare_store(&self->keyed, "the app's own store",
                             (weir_store_spec){.ttl_ms = spec->ttl_ms});
    self->keyed.flow.emits = true;
    /* It may emit any key. */
    if (self->keyed.placement != WEIR_EVERYWHERE)
        self->keyed.flow.traits.placement = WEIR_SCATTERED;
    weir_flow_connect(flow, &self->keyed.flow, push);
    return &self->keyed.flow;
}
