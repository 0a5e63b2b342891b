/* Compares a store with a plain sorted map, under random operations and failures. To try other
 * seeds, run: store_model_test FIRST COUNT */
#include "base/files.h"
#include "tests/store/store_rig.h"
#include "tests/support/memory_admin.h"

enum { KEYS = 1500, LONGEST_KEY = 24, LONGEST_VALUE = 20000, STEPS = 6000, TTL_MS = 40000 };
enum { BATCH = 60 };

typedef struct {
    uint8_t bytes[LONGEST_KEY];
    size_t size;
} model_key;

/* A value is `size` bytes of `pattern`, from `start` on. */
typedef struct {
    bool live;
    size_t start;
    size_t size;
    int64_t time_ms;
} model_value;

typedef struct {
    store_rig *rig;
    uint64_t random;
    int64_t now_ms;
    /* Most operations use a key near this one, which moves slowly. That produces runs of deleted
     * keys. */
    size_t focus;
    /* The records that the store is told of, from the present one on. */
    const weir_record *upcoming;
    size_t upcoming_count;
    model_key keys[KEYS];
    model_value values[KEYS];
    model_value committed[KEYS];
    uint8_t pattern[2 * LONGEST_VALUE];
} model;

static size_t below(model *m, size_t bound)
{
    m->random = m->random * 6364136223846793005U + 1442695040888963407U;
    return (m->random >> 33) % bound;
}

static weir_bytes key_at(const model *m, size_t index)
{
    return (weir_bytes){m->keys[index].bytes, m->keys[index].size};
}

static int compare_keys(const void *left, const void *right)
{
    const model_key *a = left;
    const model_key *b = right;
    return weir_bytes_compare((weir_bytes){a->bytes, a->size}, (weir_bytes){b->bytes, b->size});
}

/* Builds each key from a prefix of an earlier one and a small alphabet. So the keys include the
 * empty key, and many are prefixes of others or differ only by trailing zeros. */
static void make_keys(model *m)
{
    static const uint8_t alphabet[] = {0, 0, 1, 'd', 's', 0xff};
    for (size_t count = 1; count < KEYS;) {
        model_key key = m->keys[below(m, count)];
        size_t kept = below(m, 4) ? key.size : below(m, key.size + 1);
        size_t size = kept + below(m, 5);
        for (key.size = kept; key.size < WEIR_MIN(size, LONGEST_KEY); key.size++)
            key.bytes[key.size] = alphabet[below(m, sizeof alphabet)];
        size_t same = 0;
        while (same < count && compare_keys(&m->keys[same], &key) != 0)
            same++;
        if (same == count)
            m->keys[count++] = key;
    }
    qsort(m->keys, KEYS, sizeof *m->keys, compare_keys);
}

static size_t pick_key(model *m)
{
    return below(m, 2) ? below(m, KEYS) : (m->focus + below(m, 40)) % KEYS;
}

static size_t pick_size(model *m)
{
    static const size_t bounds[] = {1, 10, 10, 200, 2000, 2000, 2000, 2000};
    return below(m, below(m, 40) ? bounds[below(m, WEIR_COUNT(bounds))] : LONGEST_VALUE);
}

static bool is_visible(const model *m, size_t index)
{
    int64_t ttl_ms = m->rig->options.ttl_ms;
    return m->values[index].live && (!ttl_ms || m->now_ms < m->values[index].time_ms + ttl_ms);
}

static void check_value(const model *m, size_t index, weir_bytes found)
{
    const model_value *value = &m->values[index];
    assert_int_equal(found.data != NULL, is_visible(m, index));
    if (found.data)
        assert_true(weir_bytes_equal(found, (weir_bytes){m->pattern + value->start, value->size}));
}

static weir_bytes get(model *m, size_t index)
{
    weir_bytes found;
    assert_ok(weir_kv_get(m->rig->kv, key_at(m, index), &found, &m->rig->err), &m->rig->err);
    check_value(m, index, found);
    return found;
}

static void put_bytes(model *m, size_t index, weir_bytes bytes, size_t start)
{
    assert_ok(weir_kv_put(m->rig->kv, key_at(m, index), bytes, &m->rig->err), &m->rig->err);
    m->values[index] = (model_value){bytes.data != NULL, start, bytes.size, m->now_ms};
}

static void put(model *m, size_t index)
{
    size_t start = below(m, LONGEST_VALUE);
    put_bytes(m, index, (weir_bytes){m->pattern + start, pick_size(m)}, start);
}

static void erase(model *m, size_t index)
{
    put_bytes(m, index, (weir_bytes){0}, 0);
}

/* Writes a value that points into the store's own memory. */
static void copy_tail(model *m, size_t from, size_t to)
{
    weir_bytes found = get(m, from);
    if (!found.data)
        return;
    size_t cut = below(m, found.size + 1);
    put_bytes(m, to, (weir_bytes){(const uint8_t *)found.data + cut, found.size - cut},
              m->values[from].start + cut);
}

static void update(model *m, size_t index)
{
    model_value *value = &m->values[index];
    size_t size = below(m, 2) ? value->size : pick_size(m);
    size_t kept = is_visible(m, index) ? WEIR_MIN(size, value->size) : 0;
    uint8_t *bytes = weir_kv_update(m->rig->kv, key_at(m, index), size, &m->rig->err);
    if (!bytes) {
        fail_msg("%s", m->rig->err.message);
        return;
    }
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != (i < kept ? m->pattern[value->start + i] : 0))
            fail_msg("byte %zu of key %zu is wrong", i, index);
    *value = (model_value){true, below(m, LONGEST_VALUE), size, m->now_ms};
    memcpy(bytes, m->pattern + value->start, size);
}

typedef struct {
    weir_kv_cursor *cursor;
    size_t next;
    size_t end;
} model_cursor;

static model_cursor open_cursor(model *m, size_t from, size_t end)
{
    weir_bytes none = {0};
    return (model_cursor){
        weir_kv_scan(m->rig->kv, from ? key_at(m, from) : none, end < KEYS ? key_at(m, end) : none),
        from, end};
}

/* Returns false at the end. The cursor must see every key that was added ahead of it, although the
 * public API does not promise that. */
static bool step_cursor(model *m, model_cursor *iterator)
{
    weir_bytes key;
    weir_bytes value;
    assert_ok(weir_kv_next(iterator->cursor, &key, &value, &m->rig->err), &m->rig->err);
    while (iterator->next < iterator->end && !is_visible(m, iterator->next))
        iterator->next++;
    assert_int_equal(key.data != NULL, iterator->next < iterator->end);
    if (!key.data)
        return false;
    assert_true(weir_bytes_equal(key, key_at(m, iterator->next)));
    check_value(m, iterator->next++, value);
    return true;
}

/* Two cursors at once, with writes between their steps. */
static void scan(model *m)
{
    model_cursor walks[2];
    for (size_t i = 0; i < WEIR_COUNT(walks); i++) {
        size_t from = below(m, 4) ? pick_key(m) : 0;
        size_t end = below(m, 8) ? from + below(m, 80) : pick_key(m);
        walks[i] = open_cursor(m, from, below(m, 4) ? WEIR_MIN(end, KEYS) : KEYS);
    }
    bool draining = below(m, 8) == 0;
    for (size_t steps = below(m, 50); steps; steps--) {
        model_cursor *iterator = &walks[below(m, 5) == 0];
        if (!step_cursor(m, iterator))
            continue;
        size_t nearby = (iterator->next + below(m, 4)) % KEYS;
        size_t choice = below(m, 20);
        if (draining)
            erase(m, iterator->next - 1);
        else if (choice == 0)
            erase(m, nearby);
        else if (choice < 3)
            put(m, nearby);
        else if (choice == 3)
            get(m, nearby);
    }
    for (size_t i = 0; i < WEIR_COUNT(walks); i++)
        weir_kv_cursor_close(walks[i].cursor);
}

static void check_all(model *m)
{
    model_cursor iterator = open_cursor(m, 0, KEYS);
    while (step_cursor(m, &iterator))
        continue;
    weir_kv_cursor_close(iterator.cursor);
}

static void commit(model *m)
{
    store_rig *rig = m->rig;
    m->now_ms += (int64_t)below(m, 1000);
    weir_kv_set_time(rig->kv, m->now_ms);
    assert_ok(weir_kv_expire(rig->kv, &rig->err), &rig->err);
    store_rig_commit(rig);
    memcpy(m->committed, m->values, sizeof m->values);
    if (below(m, 8) == 0)
        store_rig_save(rig);
    if (weir_kv_needs_flush(rig->kv))
        assert_ok((below(m, 4) ? weir_kv_flush_in_background : weir_kv_flush)(rig->kv, &rig->err),
                  &rig->err);
    if (below(m, 4) == 0 && rig->kv->cache.unsaved.count && weir_kv_may_start_save(rig->kv))
        assert_ok(weir_kv_start_save(rig->kv, &rig->err), &rig->err);
    assert_false(weir_kv_crowded(rig->kv));
}

static const weir_record *upcoming_records(void *context, size_t *count)
{
    const model *m = context;
    *count = m->upcoming_count;
    return m->upcoming;
}

/* Works through records that the store can see coming. Some write or delete the key of a later one,
 * and a commit may come between the two. */
static void take_batch(model *m)
{
    weir_record records[BATCH];
    size_t indexes[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        records[i] = (weir_record){.key = key_at(m, indexes[i] = below(m, KEYS))};
    weir_kv_set_upcoming(m->rig->kv, upcoming_records, m);
    m->rig->kv->multi_get.pause = 0;
    for (size_t i = 0; i < BATCH; i++) {
        m->upcoming = &records[i];
        m->upcoming_count = BATCH - i;
        size_t later = indexes[i + below(m, BATCH - i)];
        size_t choice = below(m, 30);
        if (choice < 3) {
            (choice ? put : erase)(m, later);
        } else if (choice == 3) {
            commit(m);
            store_rig_save(m->rig);
        } else if (choice < 10) {
            update(m, indexes[i]);
        } else {
            get(m, indexes[i]);
        }
    }
    m->upcoming_count = 0;
}

static void mishap(model *m)
{
    store_rig *rig = m->rig;
    size_t choice = below(m, 6);
    store_rig_abort(rig);
    if (below(m, 2))
        weir_memory_compact(rig->cluster, RIG_CHANGELOG, choice == 0);
    if (choice == 0) {
        store_rig_close(rig);
        assert_ok(weir_remove_tree(rig->store_folder, &rig->err), &rig->err);
    }
    if (choice < 3) {
        store_rig_restart(rig);
    } else {
        weir_kv_rollback(rig->kv);
        assert_ok(store_rig_restore(rig, &rig->err), &rig->err);
    }
    weir_kv_set_time(rig->kv, m->now_ms);
    memcpy(m->values, m->committed, sizeof m->values);
    if (below(m, 2))
        check_all(m);
}

static void take_step(model *m, bool scans)
{
    size_t index = pick_key(m);
    size_t choice = below(m, 1000);
    if (choice < 300)
        put(m, index);
    else if (choice < 500)
        update(m, index);
    else if (choice < 620)
        erase(m, index);
    else if (choice < 700)
        copy_tail(m, index, below(m, 2) ? index : pick_key(m));
    else if (choice < 800 && scans)
        scan(m);
    else if (choice >= 965 && choice < 970)
        take_batch(m);
    else if (choice < 970)
        get(m, index);
    else if (choice < 975)
        m->focus = index;
    else if (choice < 999)
        commit(m);
    else
        mishap(m);
}

static void run_seed(uint64_t seed)
{
    print_message("seed %llu\n", (unsigned long long)seed);
    model *m = weir_alloc(1, sizeof *m);
    m->random = seed;
    m->now_ms = RIG_DAY_MS;
    m->rig = store_rig_new();
    m->rig->options.ttl_ms = seed % 2 ? TTL_MS : 0;
    m->rig->storage_options.memory_bytes += seed % 3 * WEIR_MIB / 2 + (seed % 5 ? 0 : 8 * WEIR_MIB);
    store_rig_restart(m->rig);
    weir_kv_set_time(m->rig->kv, m->now_ms);
    make_keys(m);
    for (size_t i = 0; i < sizeof m->pattern; i++)
        m->pattern[i] = (uint8_t)below(m, 256);
    for (size_t step = 0; step < STEPS; step++)
        take_step(m, seed % 7 != 0 || step > STEPS / 2);
    check_all(m);
    assert_false(store_rig_logged(m->rig, "rebuilt"));
    store_rig_free(m->rig);
    free(m);
}

static void test_store_equals_a_sorted_map(void **state)
{
    const uint64_t *seeds = *state;
    for (uint64_t i = 0; i < seeds[1]; i++)
        run_seed(seeds[0] + i);
}

int main(int argc, char **argv)
{
    uint64_t seeds[] = {1, 12};
    for (int i = 1; i < argc && i <= 2; i++)
        seeds[i - 1] = strtoull(argv[i], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(test_store_equals_a_sorted_map, seeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
