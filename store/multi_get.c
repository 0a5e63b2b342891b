/* Reads a key that is not cached, and with it the keys that the next records are likely to need.
 * RocksDB finds many keys together in about two thirds of the time.
 *
 * If the missing key holds the present record's key, each later record is expected to need its own
 * key, with the same bytes around it. That is so for most apps and operators. If the guess proves
 * wrong, the store reads one key at a time for a while.
 *
 * The values wait beside the cache until they are asked for. They stay right until the next commit,
 * since a key that is written meanwhile stays cached until then. */
#include "base/arena.h"
#include "store/internal.h"

enum {
    LEAST_KEYS = 8,
    MOST_KEYS = 256,
    /* Judged by the size of the first value. */
    MOST_BYTES = 256 * 1024,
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
    *self = (weir_multi_get){.pause = self->pause};
}

void weir_kv_set_upcoming(weir_kv *kv, weir_upcoming_fn *upcoming, void *context)
{
    kv->upcoming = upcoming;
    kv->upcoming_context = context;
}

static bool take_waiting(weir_multi_get *self, weir_bytes key, weir_item *item)
{
    for (size_t i = self->next; i < self->count; i++) {
        if (weir_bytes_equal(self->items[i].key, key)) {
            *item = self->items[i];
            self->next = i + 1;
            self->used++;
            self->strays = 0;
            return true;
        }
    }
    return false;
}

/* Lists the uncached keys that are like `key`, with another record's key in place of the first's.
 */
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

static bool read_likely_keys(weir_kv *kv, const weir_item *first, weir_error *err)
{
    weir_multi_get *self = &kv->multi_get;
    size_t count = 0;
    const weir_record *records = kv->upcoming ? kv->upcoming(kv->upcoming_context, &count) : NULL;
    count = WEIR_MIN(count, (size_t)MOST_KEYS);
    count = WEIR_MIN(count, MOST_BYTES / (first->key.size + first->value.size + 1));
    if (count < LEAST_KEYS)
        return true;
    guess_keys(kv, first->key, records, count);
    if (self->count < LEAST_KEYS) {
        weir_multi_get_reset(kv);
        self->pause = LEAST_KEYS;
        return true;
    }
    if (!weir_database_get_many(kv->database, self->items, self->count, &self->arena, err)) {
        weir_multi_get_reset(kv);
        return false;
    }
    for (size_t i = 0; i < self->count; i++)
        self->bytes += sizeof *self->items + self->items[i].key.size + self->items[i].value.size;
    weir_meter_add(&kv->cache.meter, self->bytes);
    return true;
}

bool weir_multi_get_read(weir_kv *kv, weir_bytes key, weir_item *item, weir_error *err)
{
    weir_multi_get *self = &kv->multi_get;
    if (take_waiting(self, key, item))
        return true;
    if (!weir_database_get(kv->database, key, item, err))
        return false;
    if (self->next < self->count && ++self->strays < MOST_STRAYS)
        return true;
    size_t wasted = self->count - self->used;
    if (wasted > self->count / 4)
        self->pause = wasted * PAUSE_PER_WASTED_KEY;
    weir_multi_get_reset(kv);
    if (!self->pause)
        return read_likely_keys(kv, item, err);
    self->pause--;
    return true;
}
