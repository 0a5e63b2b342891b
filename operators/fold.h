/* What aggregates and windows share: adding records up, on both sides of the shuffle.
 *
 * A part is what the sending side makes of a record: a record with the total of that one alone as
 * its value, if totals can be merged, or else the record itself. */
#ifndef WEIR_OPERATORS_FOLD_H
#define WEIR_OPERATORS_FOLD_H
#include "operators/keyed.h"

typedef struct {
    weir_keyed keyed;
    /* If it only counts, its `size` and `merge` are filled in. */
    weir_fold fold;
    bool counts;
    /* Parts are totals. */
    bool merges;
} weir_folder;

/* `merges` is false if each record must be added by itself. */
void weir_folder_init(weir_folder *self, const weir_fold *fold, bool merges);
/* The totals, for a layout. */
const char *weir_folder_describe(const weir_folder *self);
/* What parts are, for the name of a shuffle. */
const char *weir_folder_parts(const weir_folder *self);
/* A shuffle that combines parts, if it can. */
weir_shuffle_spec weir_folder_shuffle(const weir_folder *self, weir_record_fn *receive);

/* The bytes that these return last until the node's scratch is cleared. */

weir_record weir_fold_part(weir_keyed_node *node, const weir_record *record);
/* Adds a part to the total that the store has under `key`, and says whether that is new. */
bool weir_fold_into(weir_keyed_node *node, weir_bytes key, const weir_record *part);
/* A copy that is aligned. */
void *weir_fold_copy(weir_keyed_node *node, weir_bytes total);
/* Fails the task unless the total has the fold's size. */
bool weir_fold_check(weir_keyed_node *node, weir_bytes total);
/* Forwards the result of a total, whose `value` is as stored. */
void weir_fold_emit(weir_keyed_node *node, weir_total total, int64_t time_ms);

/* The part of any record, to a fold that counts. */
static inline weir_bytes weir_count_of_one(void)
{
    static const _Alignas(WEIR_NUMBER_SIZE) uint8_t one[] = {0, 0, 0, 0, 0, 0, 0, 1};
    return (weir_bytes){one, sizeof one};
}
#endif
