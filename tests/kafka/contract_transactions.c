#include "base/clock.h"
#include "tests/kafka/contract.h"

static void fence(kafka_rig *rig, weir_id id)
{
    weir_error err;
    assert_soon(weir_cluster_fence(rig->cluster, id.text, &err), &err);
}

static void test_markers_take_offsets(void **state)
{
    kafka_rig *rig = *state;
    weir_error err;
    stream_create(rig, 3, NULL, NULL);
    weir_producer *producer = stream_producer(rig, NULL);
    stream_commit(producer);
    stream_write(rig, producer, 0, "ab");
    stream_write(rig, producer, 1, "x");
    stream_commit(producer);
    stream_commit(producer);
    stream_write(rig, producer, 0, "c");
    stream_commit(producer);
    weir_topic_writer *writer = weir_producer_writer(producer, rig->topic.text, &err);
    assert_ptr_equal(weir_producer_writer(producer, rig->topic.text, &err), writer);
    assert_int_equal(weir_topic_writer_reached(writer, 0), 4);
    assert_int_equal(weir_topic_writer_reached(writer, 1), 1);
    assert_int_equal(weir_topic_writer_reached(writer, 2), 0);
    assert_int_equal(weir_topic_writer_reached(writer, 3), 0);
    weir_producer_free(producer);
    stream_reader(rig, 0, 0);
    assert_string_equal(stream_read(rig, 5), "abc");
    stream_await_high(rig, 1, 2);
}

/* Under load, small records without a time reach the client in groups, and the others one by one.
 */
static void test_each_partition_keeps_its_order_whatever_the_records(void **state)
{
    enum { PARTITIONS = 3, EACH = 400, DATED_EVERY = 97, LARGE_EVERY = 89 };
    static const char large_key[2000];
    kafka_rig *rig = *state;
    weir_error err;
    stream_create(rig, PARTITIONS, NULL, NULL);
    weir_producer *producer = stream_producer(rig, NULL);
    weir_topic_writer *writer = weir_producer_writer(producer, rig->topic.text, &err);
    char expected[PARTITIONS][EACH + 1] = {0};
    for (int i = 0; i < PARTITIONS * EACH; i++) {
        char *letter = &expected[i % PARTITIONS][i / PARTITIONS];
        *letter = (char)('a' + i % 26);
        weir_record record = {{large_key, i % LARGE_EVERY ? 1 : sizeof large_key},
                              {letter, 1},
                              .time_ms = i % DATED_EVERY ? 0 : weir_wall_ms()};
        assert_ok(weir_topic_writer_write(writer, i % PARTITIONS, &record, &err), &err);
    }
    stream_commit(producer);
    weir_producer_free(producer);
    for (int32_t partition = 0; partition < PARTITIONS; partition++) {
        weir_partition_reader *reader = stream_reader(rig, partition, 0);
        assert_string_equal(stream_read(rig, EACH + 1), expected[partition]);
        weir_partition_reader_stop(reader);
    }
}

static void test_open_transaction_holds_readers_but_not_the_high_watermark(void **state)
{
    kafka_rig *rig = *state;
    stream_create(rig, 1, NULL, NULL);
    stream_append(rig, 0, "a");
    weir_producer *producer = stream_producer(rig, NULL);
    stream_write(rig, producer, 0, "b");
    stream_await_high(rig, 0, 2);
    stream_append(rig, 0, "c");
    assert_int_equal(stream_bounds(rig, 0).high, 3);
    stream_reader(rig, 0, 0);
    assert_string_equal(stream_read(rig, 1), "a");
    stream_commit(producer);
    assert_string_equal(stream_read(rig, 4), "bc");
    weir_producer_free(producer);
}

static void test_fence_aborts_and_the_zombie_cannot_commit(void **state)
{
    kafka_rig *rig = *state;
    weir_error err;
    weir_id id;
    stream_create(rig, 1, NULL, NULL);
    weir_producer *zombie = stream_producer(rig, &id);
    weir_producer *other = stream_producer(rig, NULL);
    stream_write(rig, zombie, 0, "a");
    stream_commit(zombie);
    stream_write(rig, zombie, 0, "XY");
    stream_await_high(rig, 0, 4);
    stream_write(rig, other, 0, "b");
    stream_commit(other);
    stream_await_high(rig, 0, 6);
    fence(rig, id);
    assert_int_equal(stream_bounds(rig, 0).high, 7);
    assert_false(weir_producer_commit(zombie, &err));
    assert_int_equal(err.kind, WEIR_ERROR_RETIRED);
    stream_reader(rig, 0, 0);
    assert_string_equal(stream_read(rig, 7), "ab");
    weir_producer_free(zombie);
    weir_producer_free(other);
}

/* Kafka's errors come late, so any of the calls may be the one that fails. */
static weir_error fail_to_commit(kafka_rig *rig, weir_producer *producer, int32_t partition,
                                 const weir_record *record)
{
    weir_error err;
    weir_topic_writer *writer = weir_producer_writer(producer, rig->topic.text, &err);
    assert_ok(writer, &err);
    assert_false(weir_topic_writer_write(writer, partition, record, &err) &&
                 weir_producer_commit(producer, &err));
    weir_producer_free(producer);
    return err;
}

static void test_fence_stops_an_idle_producer_and_takes_unknown_ids(void **state)
{
    kafka_rig *rig = *state;
    weir_id id;
    stream_create(rig, 1, NULL, NULL);
    weir_producer *producer = stream_producer(rig, &id);
    fence(rig, id);
    fence(rig, id);
    fence(rig, weir_random_id());
    assert_int_equal(fail_to_commit(rig, producer, 0, &(weir_record){0}).kind, WEIR_ERROR_RETIRED);
    assert_int_equal(stream_bounds(rig, 0).high, 0);
}

static bool collect(void *seen, const weir_batch *batch, bool *enough, weir_error *err)
{
    (void)err;
    *enough = false;
    for (size_t i = 0; i < batch->count; i++)
        weir_buffer_append(seen, batch->records[i].value);
    return true;
}

static void test_range_waits_for_a_freed_producer_to_be_fenced(void **state)
{
    kafka_rig *rig = *state;
    weir_error err;
    weir_id id;
    stream_create(rig, 1, NULL, NULL);
    weir_producer *producer = stream_producer(rig, &id);
    stream_write(rig, producer, 0, "X");
    stream_await_high(rig, 0, 1);
    weir_producer_free(producer);
    stream_append(rig, 0, "a");
    weir_range range = {rig->topic.text, 0, 0, 2, collect, &rig->seen};
    assert_false(weir_consumer_read_range(stream_consumer(rig), &range, &err));
    assert_error(&err, WEIR_ERROR_UNAVAILABLE, "a transaction is open");
    fence(rig, id);
    range.to = stream_bounds(rig, 0).high;
    assert_ok(weir_consumer_read_range(rig->consumer, &range, &err), &err);
    assert_text(weir_buffer_bytes(&rig->seen), "a");
}

static void test_refused_record_is_fatal_and_commits_nothing(void **state)
{
    static const char large[5000];
    kafka_rig *rig = *state;
    weir_id id;
    stream_create(rig, 2, "max.message.bytes", "1000");
    weir_producer *producer = stream_producer(rig, &id);
    stream_write(rig, producer, 0, "X");
    stream_await_high(rig, 0, 1);
    weir_error err =
        fail_to_commit(rig, producer, 1, &(weir_record){.value = {large, sizeof large}});
    assert_error(&err, WEIR_ERROR_FATAL, "max.message.bytes");
    assert_error(&err, WEIR_ERROR_FATAL, rig->topic.text);
    fence(rig, id);
    stream_reader(rig, 0, 0);
    assert_string_equal(stream_read(rig, 2), "");
}

static void test_write_to_what_is_gone_is_not_found(void **state)
{
    kafka_rig *rig = *state;
    weir_id id;
    stream_create(rig, 1, NULL, NULL);
    weir_error err = fail_to_commit(rig, stream_producer(rig, NULL), 1, &(weir_record){0});
    assert_error(&err, WEIR_ERROR_NOT_FOUND, "partition 1");
    weir_producer *producer = stream_producer(rig, &id);
    stream_write(rig, producer, 0, "a");
    stream_commit(producer);
    stream_await_high(rig, 0, 2);
    rig->delete_topic(rig);
    err = fail_to_commit(rig, producer, 0, &(weir_record){0});
    assert_error(&err, WEIR_ERROR_NOT_FOUND, rig->topic.text);
    fence(rig, id);
}

/* The commit fails at the first refusal, so the others arrive while the producer is freed. */
static void test_a_fenced_producer_is_freed_amid_refusals(void **state)
{
    enum { PARTITIONS = 64, ROUNDS = 12 };
    kafka_rig *rig = *state;
    stream_create(rig, PARTITIONS, NULL, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        weir_id id;
        weir_producer *producer = stream_producer(rig, &id);
        for (int32_t partition = 0; partition < PARTITIONS; partition++)
            stream_write(rig, producer, partition, "a");
        fence(rig, id);
        assert_false(weir_producer_commit(producer, &(weir_error){0}));
        weir_producer_free(producer);
    }
}

int run_transaction_contract(CMFixtureFunction setup, CMFixtureFunction teardown)
{
    const struct CMUnitTest transactions[] = {
        CONTRACT_TEST(test_markers_take_offsets),
        CONTRACT_TEST(test_each_partition_keeps_its_order_whatever_the_records),
        CONTRACT_TEST(test_a_fenced_producer_is_freed_amid_refusals),
        CONTRACT_TEST(test_open_transaction_holds_readers_but_not_the_high_watermark),
        CONTRACT_TEST(test_fence_aborts_and_the_zombie_cannot_commit),
        CONTRACT_TEST(test_fence_stops_an_idle_producer_and_takes_unknown_ids),
        CONTRACT_TEST(test_range_waits_for_a_freed_producer_to_be_fenced),
        CONTRACT_TEST(test_refused_record_is_fatal_and_commits_nothing),
        CONTRACT_TEST(test_write_to_what_is_gone_is_not_found),
    };
    return cmocka_run_group_tests(transactions, NULL, NULL);
}
