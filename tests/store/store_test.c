/* Tests what a store writes to its changelog, what it keeps in memory, and when its keys expire. */
#include <unistd.h>

#include "tests/store/store_rig.h"
#include "tests/support/memory_admin.h"

static bool count_step(void *context, const char *step, weir_error *err)
{
    (void)step, (void)err;
    ++*(size_t *)context;
    return true;
}

static void count_disk_steps(store_rig *rig, size_t *steps)
{
    rig->storage->faults = (weir_database_faults){count_step, steps};
}

static void flush(store_rig *rig)
{
    if (weir_kv_needs_flush(rig->kv))
        assert_ok(weir_kv_flush(rig->kv, &rig->err), &rig->err);
    assert_false(weir_kv_crowded(rig->kv));
}

static void note_change(void *context, weir_bytes key, weir_bytes value)
{
    weir_buffer_append(context, key);
    weir_buffer_append(context, weir_text("="));
    weir_buffer_append(context, value.data ? value : weir_text("null"));
    weir_buffer_append(context, weir_text(" "));
}

static bool note_records(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    (void)enough, (void)err;
    size_t skipped = sizeof(weir_key_prefix);
    for (size_t i = 0; i < batch->count; i++) {
        weir_bytes key = batch->records[i].key;
        note_change(context, (weir_bytes){(const char *)key.data + skipped, key.size - skipped},
                    batch->records[i].value);
    }
    return true;
}

static void expect_changelog(store_rig *rig, const char *expected)
{
    weir_buffer seen = {0};
    weir_range range = {RIG_CHANGELOG, 3, 0, store_rig_changelog_end(rig), note_records, &seen};
    assert_ok(weir_consumer_read_range(rig->consumer, &range, &rig->err), &rig->err);
    assert_text(weir_buffer_bytes(&seen), expected);
    weir_buffer_free(&seen);
}

static void test_a_commit_writes_each_changed_key_once(void **state)
{
    store_rig *rig = *state;
    store_rig_put(rig, "a", "1");
    store_rig_put(rig, "a", "long enough to move");
    store_rig_put(rig, "", "");
    store_rig_put(rig, "brief", "1");
    store_rig_put(rig, "brief", NULL);
    weir_buffer seen = {0};
    weir_kv_each_change(rig->kv, note_change, &seen);
    assert_text(weir_buffer_bytes(&seen), "a=long enough to move = brief=null ");
    weir_buffer_free(&seen);
    store_rig_commit(rig);
    store_rig_put(rig, "a", NULL);
    store_rig_commit(rig);
    store_rig_put(rig, "a", NULL);
    store_rig_commit(rig);
    expect_changelog(rig, "a=long enough to move = a=null ");
}

static void test_a_delete_of_an_uncached_key_is_logged(void **state)
{
    store_rig *rig = *state;
    store_rig_put(rig, "a", "1");
    store_rig_evict_all(rig);
    store_rig_put(rig, "a", NULL);
    store_rig_expect(rig, "known to be absent", NULL);
    store_rig_put(rig, "known to be absent", NULL);
    store_rig_commit(rig);
    expect_changelog(rig, "a=1 a=null ");
}

static void test_sizes_past_a_limit_are_refused(void **state)
{
    store_rig *rig = *state;
    assert_null(weir_kv_update(rig->kv, weir_text("a"), SIZE_MAX, &rig->err));
    assert_error(&rig->err, WEIR_ERROR_FATAL, "over the limit of 1 GiB");
    assert_ok(weir_kv_update(rig->kv, weir_text("a"), 2000000, &rig->err), &rig->err);
    assert_false(weir_kv_write_changes(rig->kv, rig->writer, &rig->err));
    assert_error(&rig->err, WEIR_ERROR_FATAL, "store things");
}

static void test_nothing_is_on_disk_before_the_first_save(void **state)
{
    store_rig *rig = *state;
    store_rig_save(rig);
    store_rig_fill(rig, 10, 0);
    assert_int_not_equal(access(rig->store_folder, F_OK), 0);
    store_rig_save(rig);
    assert_int_equal(access(rig->store_folder, F_OK), 0);
}

static void test_a_small_store_never_reads_the_disk_once_restored(void **state)
{
    store_rig *rig = *state;
    size_t steps = 0;
    store_rig_fill(rig, 100, 0);
    store_rig_save(rig);
    store_rig_restart(rig);
    count_disk_steps(rig, &steps);
    store_rig_expect(rig, "absent", NULL);
    assert_ok(store_rig_verify(rig, 100, 0, &rig->err), &rig->err);
    assert_int_equal(steps, 0);
}

static void test_hot_keys_are_saved_before_the_replay_grows_long(void **state)
{
    store_rig *rig = *state;
    for (unsigned round = 0; round < 200; round++) {
        store_rig_fill(rig, 1000, round);
        flush(rig);
    }
    assert_ok(store_rig_open(rig, &rig->err), &rig->err);
    assert_in_range(store_rig_changelog_end(rig) - weir_kv_position(rig->kv), 0, 161000);
}

static void test_eviction_keeps_hot_keys(void **state)
{
    store_rig *rig = *state;
    size_t steps = 0;
    count_disk_steps(rig, &steps);
    store_rig_put(rig, "hot", "1");
    for (unsigned i = 0; i < 10000; i++) {
        store_rig_pair pair = store_rig_pair_of(i, 0);
        store_rig_put(rig, pair.key, pair.value);
        size_t before = steps;
        store_rig_expect(rig, "hot", "1");
        assert_int_equal(steps, before);
        if (weir_kv_crowded(rig->kv)) {
            store_rig_commit(rig);
            flush(rig);
        }
    }
    assert_false(rig->kv->complete);
    store_rig_put(rig, "hot", NULL);
    assert_ok(store_rig_verify(rig, 10000, 0, &rig->err), &rig->err);
}

static void test_a_store_that_fits_again_is_read_from_memory(void **state)
{
    enum { MANY = 10000, FEW = 100 };
    store_rig *rig = *state;
    size_t steps = 0;
    count_disk_steps(rig, &steps);
    store_rig_fill(rig, MANY, 0);
    flush(rig);
    assert_false(rig->kv->complete);
    for (unsigned i = FEW; i < MANY; i++) {
        store_rig_pair pair = store_rig_pair_of(i, 0);
        store_rig_expect(rig, pair.key, pair.value);
        store_rig_put(rig, pair.key, NULL);
        if (i % 500 == 499) {
            store_rig_commit(rig);
            flush(rig);
        }
    }
    store_rig_save(rig);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 100; i++)
            assert_ok(store_rig_verify(rig, FEW, 0, &rig->err), &rig->err);
        flush(rig);
    }
    size_t before = steps;
    assert_ok(store_rig_verify(rig, FEW, 0, &rig->err), &rig->err);
    store_rig_expect(rig, "never written", NULL);
    assert_int_equal(steps, before);
}

static void test_only_a_store_over_its_share_is_crowded(void **state)
{
    store_rig *rig = *state;
    weir_kv_options options = {"other", "other-changelog", 3, 0, RIG_DAY_MS, 0};
    weir_kv *other = weir_kv_open(rig->storage, &options, &rig->err);
    assert_ok(other, &rig->err);
    store_rig_fill(rig, 10000, 0);
    assert_true(weir_kv_crowded(rig->kv));
    assert_false(weir_kv_crowded(other));
    flush(rig);
    weir_kv_close(other);
}

static void test_garbage_is_collected_without_eviction(void **state)
{
    store_rig *rig = *state;
    rig->storage_options.memory_bytes = 1024 * WEIR_MIB;
    store_rig_restart(rig);
    store_rig_put(rig, "stays", "1");
    for (size_t round = 0; round < 300; round++) {
        for (size_t size = 1; size < 100000; size += 1000)
            assert_ok(weir_kv_update(rig->kv, weir_text("grows"), size, &rig->err), &rig->err);
        store_rig_put(rig, "grows", round % 2 ? NULL : "x");
        store_rig_commit(rig);
        flush(rig);
        assert_in_range(rig->kv->cache.held_bytes, 1, 5 * WEIR_MIB);
    }
    assert_true(rig->kv->complete);
    store_rig_expect_scan(rig, NULL, NULL, "stays=1 ");
}

static void pop_head(store_rig *rig, unsigned expected)
{
    weir_bytes key;
    weir_bytes value;
    store_rig_pair pair = store_rig_pair_of(expected, 0);
    weir_kv_cursor *cursor = weir_kv_scan(rig->kv, weir_text("key"), weir_text("kez"));
    assert_ok(weir_kv_next(cursor, &key, &value, &rig->err), &rig->err);
    assert_text(key, pair.key);
    assert_ok(weir_kv_put(rig->kv, key, (weir_bytes){0}, &rig->err), &rig->err);
    weir_kv_cursor_close(cursor);
}

static void test_a_queue_does_not_crawl_over_what_it_deleted(void **state)
{
    enum { LENGTH = 3000, TURNS = 6000 };
    store_rig *rig = *state;
    size_t steps = 0;
    store_rig_fill(rig, LENGTH, 0);
    store_rig_evict_all(rig);
    count_disk_steps(rig, &steps);
    for (unsigned i = 0; i < TURNS; i++) {
        store_rig_pair pair = store_rig_pair_of(LENGTH + i, 0);
        store_rig_put(rig, pair.key, pair.value);
        pop_head(rig, i);
        if (i % 500 == 0) {
            store_rig_commit(rig);
            flush(rig);
        }
    }
    assert_in_range(steps, LENGTH, 4 * TURNS);
}

static void test_saved_tombstones_are_passed_once(void **state)
{
    store_rig *rig = *state;
    size_t steps = 0;
    store_rig_fill(rig, 100, 0);
    store_rig_save(rig);
    for (unsigned i = 0; i < 100; i++)
        pop_head(rig, i);
    store_rig_put(rig, "other", "1");
    store_rig_evict_all(rig);
    count_disk_steps(rig, &steps);
    store_rig_expect_scan(rig, "key", "kez", "");
    store_rig_expect_scan(rig, "key", "kez", "");
    assert_int_equal(steps, 1);
    store_rig_expect_scan(rig, "key", NULL, "other=1 ");
}

static bool count_look_up(void *context, const char *step, weir_error *err)
{
    (void)err;
    *(size_t *)context += strcmp(step, "next") != 0;
    return true;
}

/* No tombstone shows that these are queues, as each scan starts past the last key that it gave. */
static void test_many_queues_are_read_in_runs(void **state)
{
    enum { QUEUES = 100, LENGTH = 64 };
    store_rig *rig = *state;
    size_t seeks = 0;
    store_rig_fill(rig, QUEUES * LENGTH, 0);
    store_rig_evict_all(rig);
    rig->storage->stores_budget += 4 * WEIR_MIB;
    rig->storage->faults = (weir_database_faults){count_look_up, &seeks};
    for (unsigned place = 0; place < LENGTH; place++) {
        for (unsigned queue = 0; queue < QUEUES; queue++) {
            store_rig_pair head = store_rig_pair_of(queue * LENGTH + place, 0);
            store_rig_pair end = store_rig_pair_of((queue + 1) * LENGTH, 0);
            store_rig_pair last = store_rig_pair_of(queue * LENGTH + place - (place > 0), 0);
            weir_bytes from = {last.key, strlen(last.key) + (place > 0)};
            weir_kv_cursor *cursor = weir_kv_scan(rig->kv, from, weir_text(end.key));
            weir_bytes key;
            weir_bytes value;
            assert_ok(weir_kv_next(cursor, &key, &value, &rig->err), &rig->err);
            assert_text(value, head.value);
            weir_kv_cursor_close(cursor);
        }
    }
    assert_in_range(seeks, QUEUES, 6 * QUEUES);
}

typedef struct {
    const weir_record *first;
    size_t count;
} record_list;

static const weir_record *give_records(void *context, size_t *count)
{
    const record_list *list = context;
    *count = list->count;
    return list->first;
}

/* Gets the key of every `stride`th record, and returns how often RocksDB was asked. A record's key
 * is the store's key without its first letter. */
static size_t reads_for_records(store_rig *rig, size_t stride)
{
    enum { COUNT = 1000 };
    store_rig_pair *pairs = weir_alloc(COUNT, sizeof *pairs);
    weir_record *records = weir_alloc(COUNT, sizeof *records);
    for (unsigned i = 0; i < COUNT; i++) {
        pairs[i] = store_rig_pair_of(i * 7 % COUNT, 0);
        records[i].key = weir_text(pairs[i].key + 1);
    }
    store_rig_fill(rig, COUNT, 0);
    store_rig_evict_all(rig);
    size_t reads = 0;
    record_list rest = {0};
    count_disk_steps(rig, &reads);
    weir_kv_set_upcoming(rig->kv, give_records, &rest);
    for (size_t i = 0; i < COUNT; i += stride) {
        rest = (record_list){&records[i], COUNT - i};
        store_rig_expect(rig, pairs[i].key, pairs[i].value);
    }
    weir_kv_set_upcoming(rig->kv, NULL, NULL);
    rig->storage->faults = (weir_database_faults){0};
    free(records);
    free(pairs);
    return reads;
}

static void test_the_keys_of_a_batch_are_read_together(void **state)
{
    assert_in_range(reads_for_records(*state, 1), 32, 40);
}

/* The first batch takes 9 reads and serves 26 keys. Without a pause, there would be 35 in all. */
static void test_keys_that_are_seldom_used_are_read_singly(void **state)
{
    assert_int_equal(reads_for_records(*state, 10), 9 + 74);
}

/* Reads the first of the rig's keys, which has the rest read with it. */
static void read_first_of(store_rig *rig, unsigned count)
{
    store_rig_pair *pairs = weir_alloc(count, sizeof *pairs);
    weir_record *records = weir_alloc(count, sizeof *records);
    for (unsigned i = 0; i < count; i++) {
        pairs[i] = store_rig_pair_of(i, 0);
        records[i].key = weir_text(pairs[i].key);
    }
    weir_kv_set_upcoming(rig->kv, give_records, &(record_list){records, count});
    store_rig_expect(rig, pairs->key, pairs->value);
    rig->kv->upcoming = NULL;
    free(records);
    free(pairs);
}

/* A task that is given up with nothing to commit may go on as a standby. */
static void test_no_value_waits_once_the_task_has_ended(void **state)
{
    store_rig *rig = *state;
    store_rig_fill(rig, 100, 0);
    store_rig_evict_all(rig);
    read_first_of(rig, 100);
    assert_int_equal(rig->kv->multi_get.count, 99);
    weir_kv_set_upcoming(rig->kv, NULL, NULL);
    assert_int_equal(rig->kv->multi_get.count, 0);
}

static void test_large_values_behind_a_small_one_are_not_all_read(void **state)
{
    enum { COUNT = 200, LARGE = 20000 };
    store_rig *rig = *state;
    char *large = memset(weir_alloc(LARGE + 1, 1), 'x', LARGE);
    store_rig_fill(rig, 1, 0);
    for (unsigned i = 1; i < COUNT; i++)
        store_rig_put(rig, store_rig_pair_of(i, 0).key, large);
    store_rig_evict_all(rig);
    read_first_of(rig, COUNT);
    assert_in_range(rig->kv->multi_get.bytes, LARGE, (WEIR_GET_MANY_LIMIT + 1) * LARGE);
    for (unsigned i = 1; i < COUNT; i++)
        store_rig_expect(rig, store_rig_pair_of(i, 0).key, large);
    free(large);
}

static void expire_at(store_rig *rig, int64_t wall_ms)
{
    weir_kv_set_time(rig->kv, wall_ms);
    assert_ok(weir_kv_expire(rig->kv, &rig->err), &rig->err);
    store_rig_commit(rig);
}

static void restart_with_ttl(store_rig *rig, int64_t ttl_ms, int64_t wall_ms)
{
    rig->options.ttl_ms = ttl_ms;
    store_rig_restart(rig);
    weir_kv_set_time(rig->kv, wall_ms);
}

static void test_a_ttl_counts_from_the_last_write_whenever_it_was_set(void **state)
{
    store_rig *rig = *state;
    weir_kv_set_time(rig->kv, 1000);
    store_rig_put(rig, "saved", "1");
    store_rig_evict_all(rig);
    weir_kv_set_time(rig->kv, 2000);
    store_rig_put(rig, "unsaved", "2");
    store_rig_commit(rig);
    restart_with_ttl(rig, 5000, 5999);
    store_rig_expect_scan(rig, NULL, NULL, "saved=1 unsaved=2 ");
    weir_kv_set_time(rig->kv, 6000);
    store_rig_expect(rig, "saved", NULL);
    store_rig_expect_scan(rig, NULL, NULL, "unsaved=2 ");
    restart_with_ttl(rig, 4000, 6000);
    store_rig_expect_scan(rig, NULL, NULL, "");
    restart_with_ttl(rig, 0, RIG_DAY_MS);
    store_rig_expect_scan(rig, NULL, NULL, "saved=1 unsaved=2 ");
}

static void test_expired_keys_leave_disk_and_changelog(void **state)
{
    store_rig *rig = *state;
    restart_with_ttl(rig, 10000, 1000);
    store_rig_fill(rig, 5000, 0);
    store_rig_put(rig, "renewed", "1");
    store_rig_evict_all(rig);
    store_rig_put(rig, "cached", "1");
    weir_kv_set_time(rig->kv, 10999);
    store_rig_put(rig, "renewed", "2");
    expire_at(rig, 10999);
    int64_t end = store_rig_changelog_end(rig);
    for (int64_t now_ms = 15999; now_ms < 16010; now_ms++)
        expire_at(rig, now_ms);
    assert_true(store_rig_changelog_end(rig) > end + 5000);
    store_rig_save(rig);
    weir_memory_compact(rig->cluster, RIG_CHANGELOG, true);
    expect_changelog(rig, "renewed=2 ");
    restart_with_ttl(rig, 0, 16010);
    store_rig_expect_scan(rig, NULL, NULL, "renewed=2 ");
}

static void test_expiry_is_bounded_and_rests_between_passes(void **state)
{
    store_rig *rig = *state;
    size_t steps = 0;
    restart_with_ttl(rig, RIG_DAY_MS, 1);
    store_rig_fill(rig, 5000, 0);
    store_rig_evict_all(rig);
    count_disk_steps(rig, &steps);
    expire_at(rig, RIG_DAY_MS / 2 - 1);
    expire_at(rig, RIG_DAY_MS / 2);
    assert_in_range(steps, 1000, 1100);
    for (int64_t second = 1; second < 100; second++)
        expire_at(rig, RIG_DAY_MS / 2 + second * 1000);
    assert_in_range(steps, 5000, 5100);
}

static void test_undone_writes_leave_no_change(void **state)
{
    store_rig *rig = *state;
    static const char *const keys[] = {"disk", "cached", "changed", "new", "disk"};
    store_rig_put(rig, "disk", "1");
    store_rig_put(rig, "cached", "2");
    store_rig_evict_all(rig);
    store_rig_expect(rig, "cached", "2");
    store_rig_put(rig, "changed", "3");
    for (size_t i = 0; i < WEIR_COUNT(keys); i++) {
        weir_kv_remember(rig->kv, weir_text(keys[i]));
        store_rig_put(rig, keys[i], i % 3 == 1 ? NULL : "long enough to move the entry");
    }
    assert_ok(weir_kv_undo(rig->kv, &rig->err), &rig->err);
    store_rig_expect_scan(rig, NULL, NULL, "cached=2 changed=3 disk=1 ");

    weir_kv_remember(rig->kv, weir_text("new"));
    store_rig_put(rig, "new", "4");
    weir_kv_savepoint(rig->kv);
    assert_ok(weir_kv_undo(rig->kv, &rig->err), &rig->err);
    weir_buffer seen = {0};
    weir_kv_each_change(rig->kv, note_change, &seen);
    assert_text(weir_buffer_bytes(&seen), "changed=3 new=4 ");
    weir_buffer_free(&seen);
    store_rig_commit(rig);
    store_rig_restart(rig);
    store_rig_expect_scan(rig, NULL, NULL, "cached=2 changed=3 disk=1 new=4 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_rig_test(test_a_commit_writes_each_changed_key_once),
        store_rig_test(test_undone_writes_leave_no_change),
        store_rig_test(test_a_delete_of_an_uncached_key_is_logged),
        store_rig_test(test_sizes_past_a_limit_are_refused),
        store_rig_test(test_nothing_is_on_disk_before_the_first_save),
        store_rig_test(test_a_small_store_never_reads_the_disk_once_restored),
        store_rig_test(test_hot_keys_are_saved_before_the_replay_grows_long),
        store_rig_test(test_eviction_keeps_hot_keys),
        store_rig_test(test_only_a_store_over_its_share_is_crowded),
        store_rig_test(test_garbage_is_collected_without_eviction),
        store_rig_test(test_a_queue_does_not_crawl_over_what_it_deleted),
        store_rig_test(test_saved_tombstones_are_passed_once),
        store_rig_test(test_many_queues_are_read_in_runs),
        store_rig_test(test_the_keys_of_a_batch_are_read_together),
        store_rig_test(test_keys_that_are_seldom_used_are_read_singly),
        store_rig_test(test_no_value_waits_once_the_task_has_ended),
        store_rig_test(test_large_values_behind_a_small_one_are_not_all_read),
        store_rig_test(test_a_ttl_counts_from_the_last_write_whenever_it_was_set),
        store_rig_test(test_expired_keys_leave_disk_and_changelog),
        store_rig_test(test_expiry_is_bounded_and_rests_between_passes),
        store_rig_test(test_a_store_that_fits_again_is_read_from_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
