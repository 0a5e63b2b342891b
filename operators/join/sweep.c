/* The timer's key holds the pass's state: TAG, how many entries the last pass kept, how many this
 * one has kept, and the key to go on from. */
#include "operators/join/sweep.h"

enum { TAG = 'x', SLICE_ENTRIES = 4096, VISITS_PER_ENTRY = 2, LEAST_PRICE = 64 };
enum { MAGNITUDES = 64, OUTLIER_FACTOR = 8 };

/* The times that a slice's entries have left, by their power of two. */
typedef struct {
    int counts[MAGNITUDES];
    double sums_ms[MAGNITUDES];
    int count;
} histogram;

static void add_time(histogram *times, int64_t left_ms)
{
    int magnitude = MAGNITUDES - 1 - __builtin_clzll((uint64_t)left_ms);
    times->counts[magnitude]++;
    times->sums_ms[magnitude] += (double)left_ms;
    times->count++;
}

/* Sums the times, each capped at a few times the median, so that outliers weigh little. */
static double capped_sum(const histogram *times)
{
    int median = 0;
    for (int seen = times->counts[0]; 2 * seen < times->count;)
        seen += times->counts[++median];
    double cap_ms = OUTLIER_FACTOR * (double)(UINT64_C(1) << median);
    double sum_ms = 0;
    for (int i = 0; i < MAGNITUDES; i++) {
        double most_ms = times->counts[i] * cap_ms;
        sum_ms += times->sums_ms[i] < most_ms ? times->sums_ms[i] : most_ms;
    }
    return sum_ms;
}

static void set_timer(weir_keyed_node *node, int64_t time_ms, int64_t kept_before, int64_t kept,
                      weir_bytes from)
{
    weir_arena_clear(&node->node.lasting);
    weir_encoder key = {.arena = &node->node.lasting};
    weir_encode_byte(&key, TAG);
    weir_encode_number(&key, kept_before);
    weir_encode_number(&key, kept);
    weir_encode_raw(&key, from);
    node->sweep.timer_key = weir_encoded(&key);
    node->sweep.due_ms = time_ms;
    int64_t visits = from.size ? SLICE_ENTRIES : weir_earlier(kept_before, SLICE_ENTRIES);
    node->sweep.price = weir_later(visits / VISITS_PER_ENTRY, LEAST_PRICE);
    weir_set_timer(node->timer, node->sweep.timer_key, time_ms);
}

void weir_sweep_note_entry(weir_keyed_node *node, int64_t expiry_ms)
{
    if (!node->sweep.earliest_ms || expiry_ms < node->sweep.earliest_ms)
        node->sweep.earliest_ms = expiry_ms;
    if (!node->sweep.due_ms)
        set_timer(node, expiry_ms, 0, 0, (weir_bytes){0});
    if (--node->sweep.price > 0)
        return;
    /* A slice is paid for. It would find none of the new entries expired before the earliest. */
    int64_t time_ms = weir_later(*node->watermark, node->sweep.earliest_ms);
    if (time_ms < node->sweep.due_ms) {
        weir_cancel_timer(node->timer, node->sweep.timer_key, node->sweep.due_ms);
        weir_set_timer(node->timer, node->sweep.timer_key, time_ms);
        node->sweep.due_ms = time_ms;
    }
}

bool weir_is_sweep_timer(weir_bytes timer_key)
{
    return timer_key.size && *(const char *)timer_key.data == TAG;
}

/* When the watermark leaps, the slices that fall into the leap wait for its end. One pass then does
 * the work of many. */
static bool put_off(weir_keyed_node *node, int64_t now_ms)
{
    int64_t due_ms = weir_timers_due(node->node.op.task);
    if (due_ms <= now_ms || due_ms > INT64_MAX / 4)
        return false;
    node->sweep.behind_ms += due_ms - now_ms;
    node->sweep.pass_is_current = false;
    return true;
}

/* Shortens a pause to make up for slices that were put off, and returns the rest of it. */
static int64_t shorten_pause(weir_keyed_node *node, int64_t pause_ms, bool ends_pass)
{
    int64_t made_up_ms = weir_earlier(pause_ms, node->sweep.behind_ms);
    node->sweep.behind_ms -= made_up_ms;
    /* A whole pass since the leap leaves nothing to make up for. */
    if (ends_pass && node->sweep.pass_is_current)
        node->sweep.behind_ms = 0;
    return pause_ms - made_up_ms;
}

void weir_sweep_fire(weir_keyed_node *node, const weir_sweep_spec *spec, const weir_record *timer)
{
    /* A restart or a rescale may leave several timers. Only the one that was set last goes on. */
    int64_t now_ms = timer->time_ms;
    if (node->sweep.due_ms && node->sweep.due_ms != now_ms)
        return;
    node->sweep.due_ms = 0;
    weir_decoder state = weir_keyed_decoder(node, weir_bytes_after(timer->key, 1));
    int64_t kept_before = weir_decode_number(&state);
    int64_t kept = weir_decode_number(&state);
    if (!weir_keyed_decoded(node, &state))
        return;
    if (put_off(node, now_ms)) {
        set_timer(node, weir_timers_due(node->node.op.task), kept_before, kept, state.rest);
        return;
    }
    node->sweep.pass_is_current |= !state.rest.size;
    weir_cursor *cursor =
        weir_scan(node->store, state.rest.size ? state.rest : (weir_bytes){&spec->first_tag, 1},
                  (weir_bytes){(char[]){(char)(spec->last_tag + 1)}, 1});
    histogram times = {0};
    weir_bytes key;
    weir_bytes value;
    bool more = weir_next(cursor, &key, &value);
    for (int visited = 0; more && visited < SLICE_ENTRIES; visited++) {
        int64_t expiry_ms = spec->expiry_of(node, key);
        if (expiry_ms <= now_ms) {
            weir_delete(node->store, key);
        } else {
            add_time(&times, expiry_ms - now_ms + node->sweep.behind_ms);
            kept++;
        }
        more = weir_next(cursor, &key, &value);
    }
    /* A full slice that was mostly expired has paid for the next. */
    int64_t pause_ms =
        times.count > (more ? SLICE_ENTRIES / 2 : 0)
            ? weir_later((int64_t)(capped_sum(&times) / (double)weir_later(kept, kept_before)), 1)
            : 0;
    int64_t next_ms = now_ms + shorten_pause(node, pause_ms, !more);
    /* Entries may have been added behind a pass of several slices. */
    if (more)
        set_timer(node, next_ms, kept_before, kept, key);
    else if (kept || state.rest.size)
        set_timer(node, next_ms, kept, 0, (weir_bytes){0});
}
