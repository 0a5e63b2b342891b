/* A measure has one entry for its answer. To count distinct values, or to find the next extreme
 * when one is removed, it also has an entry for each value, with the number of its records.
 *
 * Where no row is ever removed, all the counts of distinct values share their entries: one has the
 * answers, and a value's entry has a bit for each measure that has seen it. */
#include "operators/measures.h"

#include "operators/keyed.h"

enum { TAG = 'm', SHARED = UINT8_MAX, LIST_HEAD_SIZE = 2 * WEIR_NUMBER_SIZE, PIECE_SIZE = 4096 };

weir_bytes weir_measures_prefix(weir_keyed_node *node, weir_bytes key, int64_t end_ms)
{
    weir_encoder prefix = weir_keyed_head(node, TAG, key);
    weir_encode_number(&prefix, end_ms);
    return weir_encoded(&prefix);
}

static weir_encoder key_of(weir_keyed_node *node, weir_bytes prefix, size_t measure)
{
    weir_encoder key = {.arena = &node->node.scratch};
    weir_encode_raw(&key, prefix);
    weir_encode_byte(&key, (uint8_t)measure);
    return key;
}

static bool only_adds(const weir_keyed_node *node)
{
    return weir_never_removes(&weir_keyed_of(node)->sides[WEIR_LEFT]->traits);
}

/* Over appends an extreme is never removed, so only the best so far is kept. */
static bool keeps_all_values(const weir_keyed_node *node, const weir_measure *measure)
{
    return measure->kind >= WEIR_DISTINCT || !only_adds(node);
}

static bool shares_entries(const weir_keyed_node *node, const weir_measure *measure)
{
    return measure->kind == WEIR_DISTINCT && only_adds(node);
}

/* A value that some measures have taken from the record in hand. */
typedef struct {
    weir_bytes value;
    uint64_t measures;
} sighting;

static void add_sighting(weir_keyed_node *node, const weir_fold *fold, weir_bytes prefix,
                         sighting seen)
{
    if (!seen.measures)
        return;
    weir_encoder key = key_of(node, prefix, SHARED);
    weir_bytes answers_key = weir_encoded(&key);
    weir_encode_sorted(&key, seen.value, false);
    uint64_t before = (uint64_t)weir_decode_number(
        &(weir_decoder){.rest = weir_get(node->values, weir_encoded(&key))});
    uint64_t added = seen.measures & ~before;
    if (!added)
        return;
    weir_store_be64(weir_update(node->values, weir_encoded(&key), WEIR_NUMBER_SIZE),
                    before | added);
    uint8_t *answers =
        weir_update(node->values, answers_key, fold->measure_count * WEIR_NUMBER_SIZE);
    for (; added; added &= added - 1) {
        uint8_t *count = answers + (size_t)__builtin_ctzll(added) * WEIR_NUMBER_SIZE;
        weir_store_be64(count, weir_load_be64(count) + 1);
    }
}

/* A list's entry holds the number of its values, the number of its full pieces, and the values
 * after those. Each piece has an entry of its own, so an append rewrites little. */
static void append(weir_keyed_node *node, weir_encoder key, weir_bytes value)
{
    weir_bytes head_key = weir_encoded(&key);
    size_t size = weir_get(node->values, head_key).size;
    size = size ? size : LIST_HEAD_SIZE;
    uint8_t *head = weir_update(node->values, head_key, size + value.size);
    weir_store_be64(head, weir_load_be64(head) + 1);
    memcpy(head + size, value.data, value.size);
    size += value.size;
    if (size < PIECE_SIZE)
        return;
    uint64_t pieces = weir_load_be64(head + WEIR_NUMBER_SIZE);
    weir_store_be64(head + WEIR_NUMBER_SIZE, pieces + 1);
    weir_encode_number(&key, (int64_t)pieces);
    weir_put(node->values, weir_encoded(&key),
             (weir_bytes){head + LIST_HEAD_SIZE, size - LIST_HEAD_SIZE});
    weir_update(node->values, head_key, LIST_HEAD_SIZE);
}

static weir_measured read_list(weir_keyed_node *node, weir_encoder key)
{
    weir_arena *scratch = &node->node.scratch;
    weir_decoder head = {.rest =
                             weir_copy_into(scratch, weir_get(node->values, weir_encoded(&key)))};
    int64_t count = weir_decode_number(&head);
    int64_t pieces = weir_decode_number(&head);
    if (head.bad)
        return (weir_measured){0};
    size_t capacity = (size_t)pieces * (PIECE_SIZE + PIECE_SIZE / 4) + head.rest.size;
    weir_encoder list = {scratch, weir_arena_alloc(scratch, capacity), 0, capacity};
    for (int64_t i = 0; i < pieces; i++) {
        weir_encoder piece_key = key;
        weir_encode_number(&piece_key, i);
        weir_encode_raw(&list, weir_get(node->values, weir_encoded(&piece_key)));
    }
    weir_encode_raw(&list, head.rest);
    return (weir_measured){weir_encoded(&list), .count = count};
}

static void add_value(weir_keyed_node *node, const weir_measure *measure, weir_encoder key,
                      weir_bytes value, int64_t weight)
{
    weir_bytes answer_key = weir_encoded(&key);
    bool greatest = measure->kind == WEIR_MAXIMUM;
    if (measure->kind == WEIR_LIST) {
        append(node, key, value);
        return;
    }
    if (!keeps_all_values(node, measure)) {
        weir_bytes best = weir_get(node->values, answer_key);
        int order = weir_compare(value, best);
        if (!best.data || (greatest ? order > 0 : order < 0))
            weir_put(node->values, answer_key, value);
        return;
    }
    weir_encode_sorted(&key, value, greatest);
    int64_t before = weir_keyed_count(node->values, weir_encoded(&key), weight);
    int64_t change = (before + weight > 0) - (before > 0);
    if (change && measure->kind == WEIR_DISTINCT)
        weir_keyed_count(node->values, answer_key, change);
}

/* The record's value for each measure. They last until the app's next callback. */
static void take_values(weir_node *node, const weir_fold *fold, const weir_record *record,
                        weir_bytes *values)
{
    memset(values, 0, fold->measure_count * sizeof *values);
    if (fold->measure_all) {
        fold->measure_all(weir_node_op(node), record, values);
        return;
    }
    for (size_t i = 0; i < fold->measure_count && !*node->rejected; i++) {
        const weir_measure *measure = &fold->measures[i];
        weir_op *op = weir_node_op(node);
        op->context = measure->context ? measure->context : node->flow->context;
        values[i] =
            measure->of ? weir_copy_into(&node->scratch, measure->of(op, record)) : record->value;
        op->context = node->flow->context;
    }
}

void weir_measures_add(weir_keyed_node *node, const weir_fold *fold, weir_bytes prefix,
                       const weir_record *record)
{
    weir_bytes values[WEIR_MEASURE_LIMIT];
    if (*node->node.rejected)
        return;
    take_values(&node->node, fold, record, values);
    sighting seen = {0};
    for (size_t i = 0; i < fold->measure_count && !*node->node.rejected; i++) {
        const weir_measure *measure = &fold->measures[i];
        if (!values[i].data)
            continue;
        if (!shares_entries(node, measure)) {
            add_value(node, measure, key_of(node, prefix, i), values[i], weir_weight_of(record));
            continue;
        }
        if (weir_compare(values[i], seen.value)) {
            add_sighting(node, fold, prefix, seen);
            seen = (sighting){.value = values[i]};
        }
        seen.measures |= UINT64_C(1) << i;
    }
    add_sighting(node, fold, prefix, seen);
}

/* The first value that some record has. */
static weir_bytes first_value(weir_keyed_node *node, weir_bytes prefix, bool descending)
{
    weir_cursor *cursor = weir_scan_prefix(node->values, prefix);
    weir_bytes found = {0};
    weir_bytes key;
    weir_bytes count;
    while (!found.data && weir_next(cursor, &key, &count)) {
        weir_decoder rest = weir_keyed_decoder(node, weir_bytes_after(key, prefix.size));
        if (weir_decode_number(&(weir_decoder){.rest = count}) > 0)
            found = weir_decode_sorted(&rest, descending);
    }
    weir_cursor_close(cursor);
    return found;
}

static weir_measured all_values(weir_keyed_node *node, weir_bytes prefix)
{
    weir_encoder values = {.arena = &node->node.scratch};
    weir_encoder copies = values;
    weir_cursor *cursor = weir_scan_prefix(node->values, prefix);
    weir_bytes key;
    weir_bytes stored;
    while (weir_next(cursor, &key, &stored)) {
        weir_decoder rest = weir_keyed_decoder(node, weir_bytes_after(key, prefix.size));
        weir_bytes value = weir_decode_sorted(&rest, false);
        int64_t count = weir_decode_number(&(weir_decoder){.rest = stored});
        if (count > 0) {
            weir_encode_raw(&values, (weir_bytes){&value, sizeof value});
            weir_encode_raw(&copies, (weir_bytes){&count, sizeof count});
        }
    }
    weir_cursor_close(cursor);
    return (weir_measured){.count = (int64_t)(copies.size / sizeof(int64_t)),
                           .values = (void *)values.data,
                           .copies = (void *)copies.data};
}

static int64_t count_at(weir_bytes stored, size_t index)
{
    weir_decoder counts = {.rest = stored};
    weir_decode_raw(&counts, index * WEIR_NUMBER_SIZE);
    return weir_decode_number(&counts);
}

const weir_measured *weir_measures_read(weir_keyed_node *node, const weir_fold *fold,
                                        weir_bytes prefix)
{
    weir_arena *scratch = &node->node.scratch;
    weir_measured *all = weir_arena_alloc(scratch, fold->measure_count * sizeof *all);
    weir_bytes answers = {0};
    for (size_t i = 0; i < fold->measure_count; i++) {
        const weir_measure *measure = &fold->measures[i];
        bool shares = shares_entries(node, measure);
        weir_encoder encoder = key_of(node, prefix, shares ? SHARED : i);
        weir_bytes key = weir_encoded(&encoder);
        if (shares && !answers.data)
            answers = weir_copy_into(scratch, weir_get(node->values, key));
        all[i] = (weir_measured){0};
        if (measure->kind == WEIR_DISTINCT)
            all[i].count = shares ? count_at(answers, i) : count_at(weir_get(node->values, key), 0);
        else if (measure->kind == WEIR_VALUES)
            all[i] = all_values(node, key);
        else if (measure->kind == WEIR_LIST)
            all[i] = read_list(node, encoder);
        else if (keeps_all_values(node, measure))
            all[i].value = first_value(node, key, measure->kind == WEIR_MAXIMUM);
        else
            all[i].value = weir_copy_into(scratch, weir_get(node->values, key));
    }
    return all;
}

void weir_measures_clear(weir_keyed_node *node, weir_bytes prefix, bool in_slices)
{
    weir_cursor *cursor = weir_scan_prefix(node->values, prefix);
    weir_bytes key;
    weir_bytes value;
    while (weir_next(cursor, &key, &value)) {
        weir_delete(node->values, key);
        if (in_slices && weir_should_yield(node->node.op.task)) {
            weir_set_timer(node->timer, prefix, WEIR_AT_ONCE);
            break;
        }
    }
    weir_cursor_close(cursor);
}
