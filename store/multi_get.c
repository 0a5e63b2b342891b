/* Reads a key that is not cached, and with it the keys that the next records are likely to need.
 * RocksDB finds many keys together in about two thirds of the time.
 *
 * It guesses them from the present record. If the record with the key `alice` needs `v:alice`, then
 * the record with the key `bob` will need `v:bob`. If the guesses prove wrong, the store reads one
 * key at a time for a while.
 *
 * The values wait beside the cache until they are asked for. They are dropped at each commit and
 * when the task ends, so none is stale: until then, a key that was written is found in the cache.
 */
#include "base/arena.h"
#include "store/internal.h"

enum {
    LEAST_KEYS = 8,
    MOST_KEYS = 256,
    MOST_BYTES = 256 * 1024,
    /* Each reset takes this part off `largest_size`, so that one large value is forgotten. */
    SIZE_FADE_DIVISOR = 16,
    /* After this many reads in a row of other keys, the rest is given up. */
    MOST_STRAYS = 16,
    /* This many keys are read singly for each one that was read in vain. */
    PAUSE_PER_WASTED_KEY = 16,
};

void weir_multi_get_reset(weir_kv *kv)
{
    weir_multi_get *self = &kv->multi_get;
    weir_meter_subtract(&kv->cache.meter, self->bytes);
    weir_arena_free(&self->arena);
    *self = (weir_multi_get){.pause = self->pause,
                             .largest_size =
                                 self->largest_size - self->largest_size / SIZE_FADE_DIVISOR};
}

void weir_kv_set_upcoming(weir_kv *kv, weir_upcoming_fn *upcoming, void *context)
{
    weir_multi_get_reset(kv);
    kv->upcoming = upcoming;
    kv->upcoming_context = context;
}

static bool take_waiting(weir_multi_get *self, weir_bytes key, weir_item *item)
{
    for (size_t i = self->next; i < self->count; i++) {
        if (self->items[i].key.data && weir_bytes_equal(self->items[i].key, key)) {
            *item = self->items[i];
            self->next = i + 1;
            self->used++;
            self->strays = 0;
            return true;
        }
    }
    return false;
}

/* Finds the first record's key within `key`, and puts each later record's key in its place. It
 * lists the guesses that RocksDB would have to answer. */
static void guess_keys(weir_kv *kv, weir_bytes key, const weir_record *records, size_t count)
{
    weir_multi_get *self = &kv->multi_get;
    const uint8_t *start = key.data;
    const uint8_t *middle =
        records->key.size ? memmem(start, key.size, records->key.data, records->key.size) : NULL;
    if (!middle)
        return;
    size_t before = (size_t)(middle - start);
    size_t after = key.size - before - records->key.size;
    self->items = weir_arena_array(&self->arena, count, sizeof *self->items);
    for (const weir_record *record = records + 1; record < records + count; record++) {
        if (!record->key.size)
            continue;
        uint8_t *bytes = weir_arena_alloc(&self->arena, before + record->key.size + after);
        memcpy(mempcpy(mempcpy(bytes, start, before), record->key.data, record->key.size),
               start + key.size - after, after);
        weir_bytes guess = {bytes, before + record->key.size + after};
        uint32_t hash = weir_table_hash(&kv->cache.table, guess);
        if (!weir_table_find(&kv->cache.table, guess, hash) && !weir_kv_lacks(kv, hash))
            self->items[self->count++].key = guess;
    }
}

/* Returns the item's size. */
static size_t note_size(weir_multi_get *self, const weir_item *item)
{
    size_t size = sizeof *item + item->key.size + item->value.size;
    self->largest_size = WEIR_MAX(self->largest_size, size);
    return size;
}

static int compare_keys(const void *one, const void *other)
{
    return weir_bytes_compare((*(weir_item *const *)one)->key, (*(weir_item *const *)other)->key);
}

/* Reads the items in key order, which RocksDB serves best. If the values are larger than any before
 * them, it may stop early. The items that are left then lose their keys. */
static bool read_items(weir_kv *kv, weir_error *err)
{
    weir_multi_get *self = &kv->multi_get;
    weir_item *sorted[MOST_KEYS];
    for (size_t i = 0; i < self->count; i++)
        sorted[i] = &self->items[i];
    qsort((void *)sorted, self->count, sizeof(weir_item *), compare_keys);
    size_t done = 0;
    size_t bytes = 0;
    while (done < self->count && bytes < MOST_BYTES) {
        size_t end = WEIR_MIN(self->count, done + WEIR_GET_MANY_LIMIT);
        if (!weir_database_get_many(kv->database, sorted + done, end - done, &self->arena, err))
            return false;
        for (; done < end; done++)
            bytes += note_size(self, sorted[done]);
    }
    for (; done < self->count; done++)
        sorted[done]->key = (weir_bytes){0};
    self->bytes = bytes;
    weir_meter_add(&kv->cache.meter, bytes);
    return true;
}

static bool read_likely_keys(weir_kv *kv, weir_bytes key, weir_error *err)
{
    weir_multi_get *self = &kv->multi_get;
    size_t count = 0;
    const weir_record *records = kv->upcoming ? kv->upcoming(kv->upcoming_context, &count) : NULL;
    count = WEIR_MIN(count, (size_t)MOST_KEYS);
    count = WEIR_MIN(count, MOST_BYTES / self->largest_size);
    if (count < LEAST_KEYS)
        return true;
    guess_keys(kv, key, records, count);
    if (self->count < LEAST_KEYS) {
        weir_multi_get_reset(kv);
        self->pause = LEAST_KEYS;
        return true;
    }
    bool ok = read_items(kv, err);
    if (!ok)
        weir_multi_get_reset(kv);
    return ok;
}

bool weir_multi_get_read(weir_kv *kv, weir_bytes key, weir_item *item, weir_error *err)
{
    weir_multi_get *self = &kv->multi_get;
    if (take_waiting(self, key, item))
        return true;
    if (!weir_database_get(kv->database, key, item, err))
        return false;
    note_size(self, item);
    if (self->next < self->count && ++self->strays < MOST_STRAYS)
        return true;
    size_t wasted = self->count - self->used;
    if (wasted > self->count / 4)
        self->pause = wasted * PAUSE_PER_WASTED_KEY;
    weir_multi_get_reset(kv);
    if (!self->pause)
        return read_likely_keys(kv, key, err);
    self->pause--;
    return true;
}
