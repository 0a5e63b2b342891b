/* Key ranges in which every live key is cached, so that a scan need not read RocksDB there. They
 * spare a store that is used as a queue from seeking its head, over tombstones, again and again. */
#ifndef WEIR_STORE_CACHE_RANGES_H
#define WEIR_STORE_CACHE_RANGES_H
#include "base/bytes.h"

/* The keys from `from` up to but not including `to`. If `endless`, there is no upper bound. */
typedef struct {
    weir_buffer from;
    weir_buffer to;
    bool endless;
} weir_span;

/* The upper bound, or null if there is none. */
static inline weir_bytes weir_span_end(const weir_span *span)
{
    return span->endless ? (weir_bytes){0} : weir_buffer_bytes(&span->to);
}

static inline bool weir_span_ends_after(const weir_span *span, weir_bytes key)
{
    return span->endless || weir_bytes_compare(key, weir_buffer_bytes(&span->to)) < 0;
}

static inline void weir_span_set_end(weir_span *span, weir_bytes end)
{
    span->endless = !end.data;
    if (end.data)
        weir_buffer_set(&span->to, end);
}

void weir_span_free(weir_span *span);

typedef struct {
    weir_span span;
    /* How many keys were read ahead when it was last extended. */
    size_t keys;
    /* When it was last found, by `uses`. */
    uint64_t used;
} weir_cached_range;

/* Up to a few hundred ranges that do not overlap, in order. A zeroed one is empty. */
typedef struct {
    weir_cached_range *items;
    size_t count;
    size_t capacity;
    uint64_t uses;
} weir_cached_ranges;

/* The range that holds the key, or NULL. It is valid until the ranges next change. */
weir_cached_range *weir_cached_ranges_find(weir_cached_ranges *ranges, weir_bytes key);
/* Extends the range that holds `from` up to `end`, or adds one in place of the least recently used.
 * A null `end` means no bound. A new range that is `cheap` to find again is the next to go. */
void weir_cached_ranges_add(weir_cached_ranges *ranges, weir_bytes from, weir_bytes end,
                            size_t keys, bool cheap);
/* Call when a live key is evicted. A range that holds the key then ends there. */
void weir_cached_ranges_cut(weir_cached_ranges *ranges, weir_bytes key);
/* Leaves it empty and ready for use. */
void weir_cached_ranges_clear(weir_cached_ranges *ranges);
#endif
