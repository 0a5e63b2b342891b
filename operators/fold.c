#include "operators/fold.h"

enum { TOTAL_LIMIT = 64 * 1024 };

static const weir_folder *declared(const weir_keyed_node *node)
{
    return (const weir_folder *)node->node.flow;
}

static void add_counts(void *total, const void *other)
{
    weir_store_be64(total, weir_load_be64(total) + weir_load_be64(other));
}

void weir_folder_init(weir_folder *self, const weir_fold *fold, bool merges)
{
    bool sound = fold->add ? fold->size && fold->size <= TOTAL_LIMIT && !fold->reduce
                           : !fold->size && !fold->merge;
    weir_flow_require(self->keyed.flow.plan, sound, self->keyed.name,
                      "give its fold `add` and a `size` of 1 to 65536, or `reduce` alone, or "
                      "neither, to count");
    self->fold = *fold;
    self->counts = !fold->add && !fold->reduce;
    if (self->counts) {
        self->fold.size = WEIR_NUMBER_SIZE;
        self->fold.merge = add_counts;
    }
    self->merges = merges && self->fold.merge;
}

const char *weir_folder_describe(const weir_folder *self)
{
    if (self->fold.add)
        return weir_flow_format(self->keyed.flow.plan, "totals of %zu bytes", self->fold.size);
    return self->counts ? "counts" : "totals of any size";
}

const char *weir_folder_parts(const weir_folder *self)
{
    if (!self->merges)
        return "records";
    return self->counts ? "counts" : "totals";
}

weir_shuffle_spec weir_folder_shuffle(const weir_folder *self, weir_record_fn *receive)
{
    if (!self->merges)
        return (weir_shuffle_spec){.receive = receive};
    return (weir_shuffle_spec){
        .receive = receive, .combine = self->fold.merge, .value_size = self->fold.size};
}

static void *zero_total(weir_keyed_node *node)
{
    size_t size = declared(node)->fold.size;
    return memset(weir_arena_alloc(&node->node.scratch, size), 0, size);
}

void *weir_fold_copy(weir_keyed_node *node, weir_bytes total)
{
    return memcpy(weir_arena_alloc(&node->node.scratch, total.size), total.data, total.size);
}

bool weir_fold_check(weir_keyed_node *node, weir_bytes total)
{
    const weir_fold *fold = &declared(node)->fold;
    return fold->reduce || total.size == fold->size || weir_keyed_refuse_entry(node);
}

weir_record weir_fold_part(weir_keyed_node *node, const weir_record *record)
{
    const weir_folder *self = declared(node);
    if (!self->merges)
        return *record;
    weir_record part = *record;
    part.header_count = 0;
    part.value = weir_count_of_one();
    if (!self->counts) {
        void *total = zero_total(node);
        self->fold.add(weir_node_op(&node->node), total, record);
        part.value = (weir_bytes){total, self->fold.size};
    }
    return part;
}

static weir_bytes add_part(weir_keyed_node *node, weir_bytes held, const weir_record *part)
{
    const weir_folder *self = declared(node);
    if (self->fold.reduce)
        return self->fold.reduce(weir_node_op(&node->node), held, part);
    /* Zeros need not be neutral to `merge`: think of a minimum. */
    if (self->merges && !held.data)
        return part->value;
    void *total = held.data ? weir_fold_copy(node, held) : zero_total(node);
    if (self->merges)
        self->fold.merge(total, weir_fold_copy(node, part->value));
    else
        self->fold.add(weir_node_op(&node->node), total, part);
    return (weir_bytes){total, self->fold.size};
}

bool weir_fold_into(weir_keyed_node *node, weir_bytes key, const weir_record *part)
{
    const weir_folder *self = declared(node);
    if (self->merges && !weir_fold_check(node, part->value))
        return false;
    if (self->counts) {
        void *count = weir_update(node->store, key, WEIR_NUMBER_SIZE);
        uint64_t before = weir_load_be64(count);
        weir_store_be64(count, before + (self->merges ? weir_load_be64(part->value.data) : 1));
        return !before;
    }
    weir_bytes held = weir_get(node->store, key);
    if (held.data && !weir_fold_check(node, held))
        return false;
    weir_put(node->store, key, add_part(node, held, part));
    return !held.data;
}

void weir_fold_emit(weir_keyed_node *node, weir_total total, int64_t time_ms)
{
    const weir_folder *self = declared(node);
    if (!weir_fold_check(node, total.value))
        return;
    char digits[WEIR_DECIMAL_SIZE];
    if (self->counts)
        total.count = (int64_t)weir_load_be64(total.value.data);
    else
        total.value.data = weir_fold_copy(node, total.value);
    weir_bytes value = total.value;
    if (self->fold.result)
        value = self->fold.result(weir_node_op(&node->node), &total);
    else if (self->counts)
        value = weir_decimal(digits, (uint64_t)total.count);
    weir_node_make(&node->node, total.key, value, time_ms);
}
