#include "operators/keyed.h"

#define AFRESH "drop its state with `weir reset JOB --store %s` to go on"

enum { VERSION = 1, LAYOUT_HEAD = 1 + 2 * WEIR_NUMBER_SIZE, KEY_HEAD = 5 };

static const char layout_key[] = "\xFF\xFFlayout";

static const weir_keyed *declared(const weir_keyed_node *node)
{
    return (const weir_keyed *)node->node.flow;
}

/* ---- Declaring ---- */

static void start(weir_node *base)
{
    weir_keyed_node *node = (weir_keyed_node *)base;
    const weir_keyed *self = declared(node);
    node->store = weir_task_store(base->op.task, self->name);
    if (self->has_timer)
        node->timer = weir_task_timer(base->op.task, self->name);
    for (size_t side = 0; side < WEIR_SIDES && self->shuffles[side]; side++)
        node->shuffles[side] = weir_task_shuffle(base->op.task, self->shuffles[side]);
}

bool weir_keyed_needs_shuffle(const weir_traits *fed)
{
    return fed->placement == WEIR_SCATTERED || fed->at_commit;
}

void *weir_keyed_new(weir_plan *plan, const char *name, weir_traits fed, size_t size,
                     size_t node_size)
{
    weir_flow_require(plan, name, NULL, "give each operator with state a `name`");
    bool shuffles = weir_keyed_needs_shuffle(&fed);
    weir_flow_require(plan, !shuffles || fed.placement != WEIR_EVERYWHERE, name,
                      "after a broadcast, it cannot follow early results, nor an aggregate "
                      "without `each_record`");
    weir_traits traits = {.stage = fed.stage + shuffles,
                          .delay_ms = fed.delay_ms,
                          .placement = shuffles ? WEIR_BY_SHUFFLE : fed.placement};
    weir_keyed *self = weir_flow_new(plan, size, node_size, traits);
    self->flow.start = start;
    self->name = name ? name : "";
    self->placement = traits.placement;
    self->fed_at_commit = fed.at_commit;
    return self;
}

void weir_keyed_declare_shuffle(weir_keyed *self, size_t side, const char *part,
                                weir_shuffle_spec spec)
{
    /* `weir reset --store` knows each `part`, to find an operator's shuffles. */
    spec.name = self->shuffles[side] = weir_flow_format(self->flow.plan, "%s-%s", self->name, part);
    spec.stage = spec.table ? 1 : self->flow.traits.stage;
    spec.context = self;
    weir_declare_shuffle(self->flow.plan, &spec);
}

void weir_keyed_declare_store(weir_keyed *self, const char *layout, weir_store_spec spec)
{
    const char *placed = self->placement == WEIR_BY_INPUT     ? "by input partition"
                         : self->placement == WEIR_BY_SHUFFLE ? "by shuffle"
                                                              : "in every task";
    self->layout = weir_flow_format(self->flow.plan, "%s, %s", layout, placed);
    spec.name = self->name;
    spec.after_shuffle = self->placement != WEIR_BY_INPUT;
    spec.context = self;
    weir_declare_store(self->flow.plan, &spec);
}

void weir_keyed_declare_timer(weir_keyed *self, weir_record_fn *fire, bool by_clock)
{
    self->has_timer = true;
    weir_declare_timer(self->flow.plan, &(weir_timer_spec){.name = self->name,
                                                           .fire = fire,
                                                           .stage = self->flow.traits.stage,
                                                           .by_clock = by_clock,
                                                           .context = self});
}

/* ---- The layout record ---- */

bool weir_is_layout_key(weir_bytes key)
{
    return key.size == sizeof layout_key - 1 && memcmp(key.data, layout_key, key.size) == 0;
}

bool weir_keyed_refuse_entry(weir_keyed_node *node)
{
    weir_fail(
        node->node.op.task,
        "operator %s met data that another version of the app wrote; run that one, or " AFRESH,
        declared(node)->name, declared(node)->name);
    return false;
}

bool weir_keyed_read_layout(weir_keyed_node *node)
{
    const weir_keyed *self = declared(node);
    weir_bytes stored = weir_get(node->store, weir_text(layout_key));
    const uint8_t *head = stored.data;
    if (!head)
        return true;
    if (stored.size && head[0] > VERSION) {
        weir_fail(node->node.op.task,
                  "operator %s has state of version %d, and this weir reads only %d; upgrade weir",
                  self->name, head[0], VERSION);
        return false;
    }
    if (stored.size < LAYOUT_HEAD)
        return weir_keyed_refuse_entry(node);
    weir_bytes layout = weir_bytes_after(stored, LAYOUT_HEAD);
    if (layout.size != strlen(self->layout) ||
        memcmp(layout.data, self->layout, layout.size) != 0) {
        weir_fail(node->node.op.task,
                  "operator %s has the state of \"%.*s\", but is now \"%s\"; change it back, "
                  "or " AFRESH,
                  self->name, (int)layout.size, (const char *)layout.data, self->layout,
                  self->name);
        return false;
    }
    node->closed_ms = (int64_t)weir_load_be64(head + 1);
    node->serial = weir_load_be64(head + 1 + WEIR_NUMBER_SIZE);
    return node->checked = true;
}

void weir_keyed_write_layout(weir_keyed_node *node)
{
    uint8_t head[LAYOUT_HEAD] = {VERSION};
    weir_store_be64(head + 1, (uint64_t)node->closed_ms);
    weir_store_be64(head + 1 + WEIR_NUMBER_SIZE, node->serial);
    weir_put(node->store, weir_text(layout_key),
             weir_keyed_concat(node, (weir_bytes){head, sizeof head},
                               weir_text(declared(node)->layout)));
}

void weir_keyed_renew(weir_keyed_node *node)
{
    int64_t now_ms = weir_clock(node->node.op.task);
    if (node->checked && now_ms == node->renewed_ms)
        return;
    weir_keyed_write_layout(node);
    if (weir_get(node->store, weir_text(layout_key)).data)
        node->renewed_ms = now_ms;
}

void weir_keyed_close(weir_keyed_node *node, int64_t time_ms)
{
    if (time_ms <= node->closed_ms)
        return;
    node->closed_ms = time_ms;
    weir_keyed_write_layout(node);
}

/* ---- Records ---- */

bool weir_keyed_reject(weir_keyed_node *node, const weir_record *record)
{
    weir_reject(node->node.op.task, "operator %s needs %s, and the record has none",
                declared(node)->name, record->key.data ? "an event time" : "a key");
    return false;
}

bool weir_keyed_has_plain_key(weir_keyed_node *node, const weir_record *record)
{
    if (!weir_is_layout_key(record->key))
        return weir_keyed_has_key(node, record);
    weir_reject(node->node.op.task, "operator %s keeps the record's key for its own use",
                declared(node)->name);
    return false;
}

static int64_t watermark(const weir_keyed_node *node)
{
    const weir_task *task = node->node.op.task;
    return weir_later(weir_watermark(task, *node->node.stage),
                      weir_watermark(task, node->node.flow->traits.stage));
}

int64_t weir_keyed_horizon(weir_keyed_node *node)
{
    /* What has closed here has closed everywhere, so a sender heeds it too if it can. */
    if (!node->checked && !declared(node)->fed_at_commit)
        weir_keyed_read_layout(node);
    return weir_later(weir_later(watermark(node), 0) - declared(node)->slack_ms, node->closed_ms);
}

int64_t weir_keyed_timely(weir_keyed_node *node, int64_t time_ms)
{
    return weir_later(time_ms, watermark(node));
}

/* ---- Keys ---- */

weir_bytes weir_indexed_key_make(weir_keyed_node *node, char tag, weir_bytes key, size_t count,
                                 const uint64_t *numbers)
{
    size_t size = KEY_HEAD + key.size + count * WEIR_NUMBER_SIZE;
    uint8_t *bytes = weir_arena_alloc(&node->node.scratch, size);
    uint8_t head[WEIR_NUMBER_SIZE];
    weir_store_be64(head, (uint64_t)tag << 56 | (uint64_t)(uint32_t)key.size << 24);
    memcpy(bytes, head, KEY_HEAD);
    memcpy(bytes + KEY_HEAD, key.data, key.size);
    for (size_t i = 0; i < count; i++)
        weir_store_be64(bytes + KEY_HEAD + key.size + i * WEIR_NUMBER_SIZE, numbers[i]);
    return (weir_bytes){bytes, size};
}

weir_bytes weir_indexed_key_part(weir_bytes entry_key, size_t count)
{
    size_t around = KEY_HEAD + count * WEIR_NUMBER_SIZE;
    if (entry_key.size < around)
        return (weir_bytes){0};
    return (weir_bytes){(const char *)entry_key.data + KEY_HEAD, entry_key.size - around};
}

weir_bytes weir_keyed_concat(weir_keyed_node *node, weir_bytes head, weir_bytes tail)
{
    char *bytes = weir_arena_alloc(&node->node.scratch, head.size + tail.size);
    if (head.size)
        memcpy(bytes, head.data, head.size);
    if (tail.size)
        memcpy(bytes + head.size, tail.data, tail.size);
    return (weir_bytes){bytes, head.size + tail.size};
}
