#include "operators/flow.h"

#include <stdarg.h>
#include <stdio.h>

void *weir_flow_new(weir_plan *plan, size_t size, size_t node_size, weir_traits traits)
{
    weir_flow *flow = weir_plan_alloc(plan, size);
    *flow = (weir_flow){.plan = plan, .traits = traits, .node_size = node_size};
    return flow;
}

void weir_flow_connect(weir_flow *from, const weir_flow *to, weir_push_fn *push)
{
    weir_edge **last = &from->edges;
    while (*last)
        last = &(*last)->next;
    *last = weir_plan_alloc(from->plan, sizeof **last);
    **last = (weir_edge){.to = to, .push = push};
}

const char *weir_flow_format(weir_plan *plan, const char *format, ...)
{
    /* Longer than any name that a plan accepts, so one that is cut here is still refused. */
    enum { SIZE = 200 };
    char *text = weir_plan_alloc(plan, SIZE);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, SIZE, format, arguments);
    va_end(arguments);
    return text;
}

bool weir_flow_require(weir_plan *plan, bool holds, const char *name, const char *rule)
{
    if (!holds && name)
        weir_plan_fail(plan, "operator %s: %s", name, rule);
    else if (!holds)
        weir_plan_fail(plan, "%s", rule);
    return holds;
}

static void release(void *memory)
{
    weir_node *node = memory;
    weir_arena_free(&node->arena);
    weir_arena_free(&node->scratch);
}

/* A node's links follow it in the same memory. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the app's longest chain of operators
static weir_node *find_node(weir_task *task, void *state, const weir_flow *flow)
{
    size_t link_count = 0;
    for (const weir_edge *edge = flow->edges; edge; edge = edge->next)
        link_count++;
    weir_node *node =
        weir_task_memory(task, flow, flow->node_size + link_count * sizeof(weir_link), release);
    if (node->flow)
        return node;
    weir_link *link = (void *)((char *)node + flow->node_size);
    *node = (weir_node){
        .op = {task, state, &node->arena},
        .flow = flow,
        .links = link,
        .link_count = link_count,
        .stage = weir_task_memory(task, flow->plan, sizeof *node->stage, NULL),
    };
    if (flow->start)
        flow->start(node);
    for (const weir_edge *edge = flow->edges; edge; edge = edge->next)
        *link++ = (weir_link){find_node(task, state, edge->to), edge->push};
    return node;
}

void *weir_node_enter(weir_task *task, void *state)
{
    weir_node *node = find_node(task, state, weir_spec_context(task));
    *node->stage = node->flow->traits.stage;
    weir_arena_clear(&node->scratch);
    return node;
}

void weir_node_fan_out(weir_node *node, const weir_record *record)
{
    for (size_t i = 0; i < node->link_count; i++)
        node->links[i].push(node->links[i].node, record);
}

void weir_node_make(weir_node *node, weir_bytes key, weir_bytes value, int64_t time_ms)
{
    weir_record record = {
        .key = key, .value = value, .time_ms = time_ms, .topic = "", .partition = -1, .offset = -1};
    weir_node_forward(node, &record);
}

void weir_emit(weir_op *op, weir_bytes key, weir_bytes value)
{
    weir_node *node = (weir_node *)op;
    if (!node->emits) {
        weir_fail(op->task, "only the callbacks of weir_flat_map and weir_stateful may weir_emit");
        return;
    }
    node->emitted.key = key;
    node->emitted.value = value;
    weir_node_forward(node, &node->emitted);
}
