#include "container/output/combiner.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/random.h"

enum { FIRST_SLOTS = 1024, SLOTS_PER_KEY = 2, ALIGNMENT = 8 };

/* The value follows it in the arena, and then the key. */
typedef struct {
    int64_t time_ms;
    uint32_t key_size;
    uint32_t hash;
} entry;

typedef struct {
    uint32_t hash;
    /* In units of ALIGNMENT, plus one; 0 if the slot is free. */
    uint32_t place;
} slot;

struct weir_combiner {
    void (*combine)(void *held, const void *next);
    const weir_shuffle_spec *spec;
    size_t value_size;
    uint64_t seed;
    weir_buffer arena;
    slot *slots;
    size_t mask;
    size_t count;
};

weir_combiner *weir_combiner_new(const weir_shuffle_spec *spec)
{
    weir_combiner *combiner = weir_alloc(1, sizeof *combiner);
    combiner->combine = spec->combine;
    combiner->spec = spec;
    combiner->value_size = spec->value_size;
    combiner->seed = weir_random();
    combiner->slots = weir_alloc(FIRST_SLOTS, sizeof(slot));
    combiner->mask = FIRST_SLOTS - 1;
    return combiner;
}

void weir_combiner_free(weir_combiner *combiner)
{
    if (!combiner)
        return;
    weir_buffer_free(&combiner->arena);
    free(combiner->slots);
    free(combiner);
}

static entry *entry_at(const weir_combiner *combiner, size_t offset)
{
    return (void *)(combiner->arena.data + offset);
}

static weir_bytes key_of(const weir_combiner *combiner, const entry *held)
{
    return (weir_bytes){(const uint8_t *)(held + 1) + combiner->value_size, held->key_size};
}

static size_t entry_size(const weir_combiner *combiner, size_t key_size)
{
    return (sizeof(entry) + combiner->value_size + key_size + ALIGNMENT - 1) / ALIGNMENT *
           ALIGNMENT;
}

static void index_entry(weir_combiner *combiner, uint32_t hash, size_t offset)
{
    size_t at = hash & combiner->mask;
    while (combiner->slots[at].place)
        at = (at + 1) & combiner->mask;
    combiner->slots[at] = (slot){hash, (uint32_t)(offset / ALIGNMENT + 1)};
}

static void reindex(weir_combiner *combiner, size_t slot_count)
{
    free(combiner->slots);
    combiner->slots = weir_alloc(slot_count, sizeof(slot));
    combiner->mask = slot_count - 1;
    for (size_t offset = 0; offset < combiner->arena.size;) {
        const entry *held = entry_at(combiner, offset);
        index_entry(combiner, held->hash, offset);
        offset += entry_size(combiner, held->key_size);
    }
}

__attribute__((noinline)) static void insert(weir_combiner *combiner, uint32_t hash, weir_bytes key,
                                             const void *value, int64_t time_ms)
{
    if (++combiner->count * SLOTS_PER_KEY > combiner->mask)
        reindex(combiner, 2 * (combiner->mask + 1));
    size_t offset = combiner->arena.size;
    entry *added = (void *)weir_buffer_extend(&combiner->arena, entry_size(combiner, key.size));
    *added = (entry){time_ms, (uint32_t)key.size, hash};
    memcpy(added + 1, value, combiner->value_size);
    memcpy((uint8_t *)(added + 1) + combiner->value_size, key.data, key.size);
    index_entry(combiner, hash, offset);
}

bool weir_combiner_add(weir_combiner *combiner, weir_bytes key, const void *value, int64_t time_ms)
{
    uint32_t hash = (uint32_t)weir_hash(key, combiner->seed);
    for (size_t at = hash & combiner->mask; combiner->slots[at].place;
         at = (at + 1) & combiner->mask) {
        if (combiner->slots[at].hash != hash)
            continue;
        entry *held = entry_at(combiner, (size_t)(combiner->slots[at].place - 1) * ALIGNMENT);
        if (weir_keys_equal(key_of(combiner, held), key)) {
            held->time_ms = WEIR_MAX(held->time_ms, time_ms);
            if (combiner->combine)
                combiner->combine(held + 1, value);
            else
                combiner->spec->combine_with(combiner->spec->context, held + 1, value);
            return false;
        }
    }
    insert(combiner, hash, key, value, time_ms);
    return true;
}

size_t weir_combiner_size(const weir_combiner *combiner)
{
    /* Both the arena and the table grow by doubling. */
    return 2 * (combiner->arena.size + combiner->count * SLOTS_PER_KEY * sizeof(slot));
}

bool weir_combiner_drain(weir_combiner *combiner,
                         bool (*visit)(void *context, const weir_record *record, weir_error *err),
                         void *context, weir_error *err)
{
    if (!combiner->count)
        return true;
    bool ok = true;
    for (size_t offset = 0; ok && offset < combiner->arena.size;) {
        const entry *held = entry_at(combiner, offset);
        weir_record record = {.key = key_of(combiner, held),
                              .value = {held + 1, combiner->value_size},
                              .time_ms = held->time_ms};
        ok = visit(context, &record, err);
        offset += entry_size(combiner, held->key_size);
    }
    /* A table far too large for its keys would make every later drain slow. */
    size_t slot_count = combiner->mask + 1;
    bool oversized = slot_count > FIRST_SLOTS && combiner->count * SLOTS_PER_KEY * 8 < slot_count;
    combiner->arena.size = 0;
    combiner->count = 0;
    if (oversized)
        reindex(combiner, slot_count / 2);
    else
        memset(combiner->slots, 0, slot_count * sizeof(slot));
    return ok;
}
