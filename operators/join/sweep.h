/* Deletes the entries of a store that have expired, without a timer for each.
 *
 * One timer makes passes over a range of keys, a slice each time it fires. It spaces the slices so
 * that a pass lasts for the time that a typical entry has left. So each entry is visited a few
 * times, and no slice holds the task up. An entry may outlive its expiry by that long, so the
 * operator must ignore such entries.
 *
 * When the watermark leaps, slices wait for the end of the leap. The next ones then follow without
 * pauses, until they have made up for that time or have finished a whole pass.
 *
 * Entries from a wrong clock can make that time far too long. So each new entry also pays for two
 * visits, and a slice that is paid for runs at once. That bounds the store at about twice its live
 * entries, whatever their times are. */
#ifndef WEIR_OPERATORS_JOIN_SWEEP_H
#define WEIR_OPERATORS_JOIN_SWEEP_H
#include "operators/keyed_node.h"

typedef struct {
    /* The tags of the first and the last entries to sweep. */
    char first_tag;
    char last_tag;
    /* The time of the watermark at which an entry may go. */
    int64_t (*expiry_of)(const weir_keyed_node *node, weir_bytes key);
} weir_sweep_spec;

/* Call for each new entry, once its write stands. */
void weir_sweep_note_entry(weir_keyed_node *node, int64_t expiry_ms);
bool weir_is_sweep_timer(weir_bytes timer_key);
void weir_sweep_fire(weir_keyed_node *node, const weir_sweep_spec *spec, const weir_record *timer);
#endif
