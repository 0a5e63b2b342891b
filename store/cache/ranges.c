#include "store/cache/ranges.h"

enum { RANGE_LIMIT = 256 };

void weir_span_free(weir_span *span)
{
    weir_buffer_free(&span->from);
    weir_buffer_free(&span->to);
}

static weir_bytes start_of(const weir_cached_ranges *ranges, size_t index)
{
    return weir_buffer_bytes(&ranges->items[index].span.from);
}

/* How many ranges start at the key or before it. */
static size_t count_up_to(const weir_cached_ranges *ranges, weir_bytes key)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (weir_bytes_compare(start_of(ranges, middle), key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static weir_cached_range *holding(const weir_cached_ranges *ranges, weir_bytes key)
{
    size_t count = count_up_to(ranges, key);
    return count && weir_span_ends_after(&ranges->items[count - 1].span, key)
               ? &ranges->items[count - 1]
               : NULL;
}

weir_cached_range *weir_cached_ranges_find(weir_cached_ranges *ranges, weir_bytes key)
{
    weir_cached_range *range = holding(ranges, key);
    if (range)
        range->used = ++ranges->uses;
    return range;
}

static void remove_range(weir_cached_ranges *ranges, weir_cached_range *range)
{
    weir_span_free(&range->span);
    ranges->count--;
    memmove(range, range + 1, (size_t)(ranges->items + ranges->count - range) * sizeof *range);
}

static weir_cached_range *least_recently_used(const weir_cached_ranges *ranges)
{
    weir_cached_range *least = ranges->items;
    for (size_t i = 1; i < ranges->count && least->used; i++)
        if (ranges->items[i].used < least->used)
            least = &ranges->items[i];
    return least;
}

static weir_cached_range *insert_range(weir_cached_ranges *ranges, weir_bytes from, bool cheap)
{
    if (ranges->count == RANGE_LIMIT)
        remove_range(ranges, least_recently_used(ranges));
    ranges->items =
        weir_reserve(ranges->items, &ranges->capacity, ranges->count + 1, sizeof *ranges->items);
    size_t index = count_up_to(ranges, from);
    weir_cached_range *range = &ranges->items[index];
    memmove(range + 1, range, (ranges->count++ - index) * sizeof *range);
    *range = (weir_cached_range){.used = cheap ? 0 : ++ranges->uses};
    weir_buffer_append(&range->span.from, from);
    return range;
}

void weir_cached_ranges_add(weir_cached_ranges *ranges, weir_bytes from, weir_bytes end,
                            size_t keys, bool cheap)
{
    weir_cached_range *range = holding(ranges, from);
    if (!range)
        range = insert_range(ranges, from, cheap);
    range->keys = keys;
    weir_span_set_end(&range->span, end);
    for (size_t next = (size_t)(range - ranges->items) + 1;
         next < ranges->count && weir_span_ends_after(&range->span, start_of(ranges, next));) {
        weir_cached_range *overlapped = &ranges->items[next];
        if (!range->span.endless &&
            weir_span_ends_after(&overlapped->span, weir_span_end(&range->span)))
            weir_span_set_end(&range->span, weir_span_end(&overlapped->span));
        remove_range(ranges, overlapped);
    }
}

void weir_cached_ranges_cut(weir_cached_ranges *ranges, weir_bytes key)
{
    weir_cached_range *range = holding(ranges, key);
    if (range)
        weir_span_set_end(&range->span, key);
}

void weir_cached_ranges_clear(weir_cached_ranges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        weir_span_free(&ranges->items[i].span);
    free(ranges->items);
    *ranges = (weir_cached_ranges){0};
}
