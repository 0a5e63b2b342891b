/* weir: the whole API for writing a job.
 *
 * A job is an app and a job file. weir runs one instance of the app per task, a task being one
 * partition of each input with its own stores. Whatever a task reads, stores and sends commits
 * together or not at all, so each record takes effect exactly once.
 *
 * Threads. The calls into one task never overlap. Different tasks run on different threads, so
 * keep what changes in the task's state or its stores, not in globals.
 *
 * Pointers. What weir passes to a callback is valid until that callback returns. What you pass to
 * weir is copied before the call returns, unless its comment says otherwise.
 *
 * Errors. No call returns one. If a call fails, weir notes it, later calls do nothing, and all the
 * work since the last commit is dropped and done again: `close` runs, then `init`. */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEIR_PRINTF(format_at, arguments_at) \
    __attribute__((format(printf, format_at, arguments_at)))

/* ---- Records ---- */

/* Bytes owned by someone else. A NULL `data` is Kafka's null, which differs from empty. */
typedef struct weir_bytes {
    const void *data;
    size_t size;
} weir_bytes;

typedef struct weir_header {
    const char *name;
    weir_bytes value;
} weir_header;

typedef struct weir_record {
    weir_bytes key;
    weir_bytes value;
    const weir_header *headers;
    size_t header_count;
    /* Milliseconds since 1970; -1 if the record has none. When sending, 0 means now. */
    int64_t time_ms;
    /* Where the record was read. Ignored when sending. */
    const char *topic;
    int32_t partition;
    int64_t offset;
} weir_record;

/* ---- Declaring an app ----
 * Names are made of letters, digits, `-` and `_`. Specs are copied, but what they point to must
 * outlive the job: use literals, or weir_plan_alloc.
 *
 * Stages. Inputs are read in stage 0. A shuffle is received in stage 1 or later, and only earlier
 * stages may send to it. Event time and the end of input pass through the stages in turn. */

typedef struct weir_plan weir_plan;
typedef struct weir_task weir_task;

/* `state` is the task's own memory: weir_app.state_size bytes, zeroed before `init`. */
typedef void weir_task_fn(weir_task *task, void *state);
typedef void weir_record_fn(weir_task *task, void *state, const weir_record *record);

/* All but the name is optional. */
typedef struct weir_app {
    /* What `app.class` calls it, and one line for `weir --help`. */
    const char *name;
    const char *summary;
    size_t state_size;
    /* Runs once per process, to declare what the app has. */
    void (*declare)(weir_plan *plan);
    /* Runs when a task starts here, with its stores restored. */
    weir_task_fn *init;
    /* Runs for each record of `task.inputs`: short for declaring the input without a name. */
    weir_record_fn *process;
    /* As in weir_input_spec, for `process`. */
    bool keyed_input;
    /* Runs every `task.window.ms`, if that is set, in stage 0. */
    weir_task_fn *periodic;
    /* Runs at the end of input (`weir local`, a drain), once for each stage, after its timers. */
    void (*end)(weir_task *task, void *state, unsigned stage);
    /* Runs once for each `init`, to free what it made. It may not use stores or send. */
    weir_task_fn *close;
} weir_app;

/* An input reads the topics that the job file gives as `app.NAME`, or without a name, as
 * `task.inputs`. A task takes the records of its inputs in the order of their Kafka times. */
typedef struct weir_input_spec {
    const char *name;
    weir_record_fn *process;
    /* Set if `process` needs keys: `weir local` then reads each line as KEY or KEY<TAB>VALUE. */
    bool keyed;
    /* A table comes first: whenever a task starts, it reads its tables to their end before any
     * other input. Tables have no part in event time. */
    bool table;
    /* Set if `process` gives each record its event time, by weir_set_time. Else it is Kafka's. */
    bool sets_time;
    void *context;
} weir_input_spec;

/* An output writes to the topic that the job file gives as `app.NAME`. */
typedef struct weir_output_spec {
    const char *name;
    /* Set if a record replaces earlier ones of its key. `weir local` then prints only the last. */
    bool updates;
} weir_output_spec;

typedef struct weir_store_spec {
    const char *name;
    /* Runs just before a commit, once for each key written since the last one, with its latest
     * value: null if it was deleted. It may send, but not use a store. Optional. */
    void (*changed)(weir_task *task, void *state, weir_bytes key, weir_bytes value);
    /* Set if only later stages use this store. Otherwise weir takes it to be keyed by the inputs'
     * partitions, and refuses inputs that would send one key to two tasks. */
    bool after_shuffle;
    /* A key is removed this long after its last write, unless `stores.NAME.ttl.ms` says otherwise;
     * 0 for never. */
    int64_t ttl_ms;
    void *context;
    /* Its values are written by weir_store_be64, so `weir get` prints them in decimal. */
    bool numbers;
} weir_store_spec;

/* A shuffle carries each record to the task that owns its key. */
typedef struct weir_shuffle_spec {
    const char *name;
    /* Runs in the owning task. Records that one task sent arrive in order, unless combined. */
    weir_record_fn *receive;
    /* The stage that `receive` runs in; 0 means 1. No stage may be left out. */
    unsigned stage;
    /* Folds `next` into `held`, so that a key travels once per commit. Both are `value_size` bytes,
     * as each value sent must be; `held` is aligned to 8, and `next` is the pointer sent. The order
     * of folding is not fixed. A combined record has no headers, and the latest time of its parts.
     * Optional. */
    void (*combine)(void *held, const void *next);
    size_t value_size;
    /* How many bytes at the end of each key have no say in which task owns it. */
    size_t key_suffix;
    /* Every task receives every record. */
    bool broadcast;
    /* It carries a table, in stage 1; only table inputs may send to it. No record of another
     * shuffle is received until all that the table inputs held when it was sent has been. */
    bool table;
    void *context;
} weir_shuffle_spec;

/* Timers are kept with the task's state, and fire exactly once, in time order. */
typedef struct weir_timer_spec {
    const char *name;
    /* The record has the timer's key and time, and a null value. */
    weir_record_fn *fire;
    /* The stage that `fire` runs in. */
    unsigned stage;
    /* Fire by the clock, rather than when the stage's watermark reaches the time. */
    bool by_clock;
    void *context;
} weir_timer_spec;

typedef struct weir_call weir_call;

/* A step that waits for an outside service. Up to `task.max.concurrency` calls per task are in
 * flight, those of one key one after another. A commit waits for them. A call that was made but not
 * committed is made again, so its outside effects happen at least once. */
typedef struct weir_step_spec {
    const char *name;
    /* Runs on a thread of its own and may block, for `task.callback.timeout.ms` at most. Of weir it
     * may only use `call`. */
    void (*perform)(weir_call *call, const weir_record *request, void *context);
    /* Runs in the task, in the order of the requests. The record is the request, with the reply as
     * its value: null if there was none. */
    weir_record_fn *replied;
    void *context;
} weir_step_spec;

typedef enum { WEIR_NUMBER, WEIR_TEXT, WEIR_FLAG } weir_setting_type;

/* A key `app.NAME` of the job file. NAME may hold dots. */
typedef struct weir_setting_spec {
    const char *name;
    weir_setting_type type;
    /* The value if the job file gives none; NULL if it must. */
    const char *preset;
    /* A number's range, unless both are 0. */
    int64_t least;
    int64_t most;
    /* Never quote or record the value. */
    bool secret;
} weir_setting_spec;

/* Shown as `weir_app_NAME`, with each task's own value. */
typedef struct weir_metric_spec {
    const char *name;
    const char *help;
    /* It may fall as well as rise. */
    bool gauge;
} weir_metric_spec;

void weir_declare_input(weir_plan *plan, const weir_input_spec *spec);
void weir_declare_output(weir_plan *plan, const weir_output_spec *spec);
void weir_declare_store(weir_plan *plan, const weir_store_spec *spec);
void weir_declare_shuffle(weir_plan *plan, const weir_shuffle_spec *spec);
void weir_declare_timer(weir_plan *plan, const weir_timer_spec *spec);
void weir_declare_step(weir_plan *plan, const weir_step_spec *spec);
void weir_declare_setting(weir_plan *plan, const weir_setting_spec *spec);
void weir_declare_metric(weir_plan *plan, const weir_metric_spec *spec);
/* Refuses the job with this message, as for a wrong job file. */
void weir_plan_fail(weir_plan *plan, const char *format, ...) WEIR_PRINTF(2, 3);
/* Zeroed memory that lasts as long as the job. Tasks share it, so change it only in `declare`. */
void *weir_plan_alloc(weir_plan *plan, size_t size);

/* A setting's value, from its declaration on. Text lasts as long as the job. Asking for one that
 * was not declared with that type aborts. */
int64_t weir_setting_number(const weir_plan *plan, const char *name);
const char *weir_setting_text(const weir_plan *plan, const char *name);
bool weir_setting_flag(const weir_plan *plan, const char *name);

/* ---- In a task ---- */

typedef struct weir_store weir_store;
typedef struct weir_stream weir_stream;
typedef struct weir_timer weir_timer;

/* Look up what was declared; best done in `init`. The results are valid until `close`. An unknown
 * name fails the task. Sending to a step starts a call. A metric is a number to add to or set. */
weir_store *weir_task_store(weir_task *task, const char *name);
weir_stream *weir_task_output(weir_task *task, const char *name);
weir_stream *weir_task_shuffle(weir_task *task, const char *name);
weir_stream *weir_task_step(weir_task *task, const char *name);
weir_timer *weir_task_timer(weir_task *task, const char *name);
int64_t *weir_task_metric(weir_task *task, const char *name);
const weir_plan *weir_task_plan(const weir_task *task);
uint32_t weir_task_number(const weir_task *task);

/* For code that several specs or apps share. The first is the `context` of the spec whose callback
 * runs. The second is the task's own memory for `owner`: zeroed on first use, and passed to
 * `release`, if that is not NULL, when the task ends. */
void *weir_spec_context(const weir_task *task);
void *weir_task_memory(weir_task *task, const void *owner, size_t size, void (*release)(void *));

/* Sends with the time of the record being processed. A key picks the partition as Java clients do;
 * without one, the record keeps its partition number. */
void weir_send(weir_stream *stream, weir_bytes key, weir_bytes value);
/* The same, with the headers and the time of `record`. */
void weir_send_record(weir_stream *stream, const weir_record *record);

/* Fails the task. It is retried from its last commit; if it fails at the same record
 * `task.retry.count` times more, the job stops with this message. */
void weir_fail(weir_task *task, const char *format, ...) WEIR_PRINTF(2, 3);
/* Refuses the record being processed, which then has no effect: it goes to `task.dead.letter`, or
 * else stops the job. Later calls in this callback do nothing. Reject before you write or send if
 * you can, since undoing that means a restart of the task. */
void weir_reject(weir_task *task, const char *format, ...) WEIR_PRINTF(2, 3);
/* The record being processed came too late to count. It goes to `task.dead.letter`, or else to the
 * job's own topic of late records. What it has done so far stands. */
void weir_late(weir_task *task);

/* Commits after this callback, rather than at the end of the interval. */
void weir_request_commit(weir_task *task);
/* Commits after this callback, and stops this processor as SIGTERM does. */
void weir_request_shutdown(weir_task *task);

/* From `perform`: copies the reply; or fails the task, as weir_fail does. */
void weir_call_reply(weir_call *call, weir_bytes value);
void weir_call_fail(weir_call *call, const char *format, ...) WEIR_PRINTF(2, 3);

/* ---- Time ----
 * docs/time.md has the whole story. */

/* No event time is known yet. */
#define WEIR_NO_TIME INT64_MIN

/* The clock, in milliseconds since 1970. Tests can move it. */
int64_t weir_clock(const weir_task *task);
/* Sets the event time of the input record being processed. One before 1970, or over an hour ahead
 * of the clock, rejects the record and gives false. */
bool weir_set_time(weir_task *task, int64_t time_ms);
/* The event time that all sources of a stage have reached, as this task knows it. It never falls.
 * The record being processed is not yet counted; while a timer fires, it is at least that timer's
 * time, and rises no further than needed. It moves only if the app has timers in event time. */
int64_t weir_watermark(const weir_task *task, unsigned stage);

/* A timer is known by its key and its time, so setting one twice sets it once. One that is due
 * already fires after this callback. At the end of input, those that are left fire early. */
void weir_set_timer(weir_timer *timer, weir_bytes key, int64_t time_ms);
void weir_cancel_timer(weir_timer *timer, weir_bytes key, int64_t time_ms);

/* ---- Stores ----
 * Keys and values are any bytes; a null key is the empty key. Reads see the task's own writes.
 * A pointer that a store returns is valid until the next call on that store or its cursors, and
 * at most until the callback returns. It may be passed to that next call. */

/* Null if the key is absent. */
weir_bytes weir_get(weir_store *store, weir_bytes key);
/* A null value deletes the key. */
void weir_put(weir_store *store, weir_bytes key, weir_bytes value);
void weir_delete(weir_store *store, weir_bytes key);
/* Get and put in one look-up: the key's value, to change in place. It is cut or padded with zeros
 * to `size` bytes, so an absent key starts as zeros. Never NULL; may be unaligned. */
void *weir_update(weir_store *store, weir_bytes key, size_t size);

typedef struct weir_cursor weir_cursor;

/* Walk keys in byte order: from `from` up to but without `to`, where null is no bound; or those
 * that start with `prefix`. You may write while walking. Deleted keys are then passed over and
 * changed ones give their new value, but keys added meanwhile may be missed. */
weir_cursor *weir_scan(weir_store *store, weir_bytes from, weir_bytes to);
weir_cursor *weir_scan_prefix(weir_store *store, weir_bytes prefix);
/* False at the end. */
bool weir_next(weir_cursor *cursor, weir_bytes *key, weir_bytes *value);
/* Ends a cursor early. Any that are still open end when the callback returns. */
void weir_cursor_close(weir_cursor *cursor);

/* ---- Helpers ---- */

/* The bytes of a C string, without its terminator. */
static inline weir_bytes weir_text(const char *text)
{
    weir_bytes bytes = {text, strlen(text)};
    return bytes;
}

/* 64-bit big-endian integers, as Java writes them. They sort in byte order. */
static inline uint64_t weir_load_be64(const void *from)
{
    const unsigned char *b = (const unsigned char *)from;
    return (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
           (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
           (uint64_t)b[6] << 8 | (uint64_t)b[7];
}

static inline void weir_store_be64(void *to, uint64_t value)
{
    const unsigned char bytes[8] = {(unsigned char)(value >> 56), (unsigned char)(value >> 48),
                                    (unsigned char)(value >> 40), (unsigned char)(value >> 32),
                                    (unsigned char)(value >> 24), (unsigned char)(value >> 16),
                                    (unsigned char)(value >> 8),  (unsigned char)value};
    memcpy(to, bytes, sizeof bytes);
}

enum { WEIR_DECIMAL_SIZE = 20 };

/* Writes `value` as decimal text somewhere in `buffer`, and returns that part. */
static inline weir_bytes weir_decimal(char buffer[WEIR_DECIMAL_SIZE], uint64_t value)
{
    size_t start = WEIR_DECIMAL_SIZE;
    do {
        buffer[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    weir_bytes text = {buffer + start, WEIR_DECIMAL_SIZE - start};
    return text;
}

/* Reads the whole of `text` as a decimal integer, with an optional minus. False if it is none. */
bool weir_parse_decimal(weir_bytes text, int64_t *value);

/* Memory that is handed out in pieces and taken back at once. It starts as zeros. */
typedef struct weir_arena {
    struct weir_arena_block *block;
} weir_arena;

/* Never NULL, aligned to 8, not zeroed. Valid until the arena is cleared or freed. */
void *weir_arena_alloc(weir_arena *arena, size_t size);
/* Keeps the memory for the next pieces. */
void weir_arena_clear(weir_arena *arena);
void weir_arena_free(weir_arena *arena);

/* WEIR_JSON_RAW is any value, as JSON in `text`: read it in turn to reach a nested field. */
typedef enum {
    WEIR_JSON_TEXT,
    WEIR_JSON_INTEGER,
    WEIR_JSON_REAL,
    WEIR_JSON_FLAG,
    WEIR_JSON_RAW
} weir_json_type;

/* A field of a JSON object. Its type says which member holds the value. */
typedef struct weir_field {
    const char *name;
    weir_json_type type;
    /* Reading accepts that it is missing. */
    bool optional;
    /* Absent or null. */
    bool missing;
    bool flag;
    weir_bytes text;
    int64_t integer;
    double real;
} weir_field;

/* Fills in the fields from an object; text points into `json` or the arena. If the JSON is invalid,
 * or a field is missing or of another type, gives false and rejects the record, unless `task` is
 * NULL. */
bool weir_json_read(weir_task *task, weir_arena *arena, weir_bytes json, weir_field *fields,
                    size_t count);
/* An object, in the arena. Invalid UTF-8 becomes U+FFFD; null text and NaN become null. */
weir_bytes weir_json_write(weir_arena *arena, const weir_field *fields, size_t count);

/* ---- Operators ----
 * Chain them in `declare`, from weir_from to weir_send_to. Each returns the flow of records that it
 * makes, which lasts as long as the job and may feed any number of operators. Those that work by
 * key shuffle by themselves, and reject a record without a key. Their state goes by their name, so
 * keep it. docs/operators.md has the details. */

typedef struct weir_flow weir_flow;

/* Given to each callback of an operator. */
typedef struct weir_op {
    weir_task *task;
    /* The app's, as in weir_task_fn. */
    void *state;
    /* Memory for what the callback returns or emits. weir clears it before the next callback. */
    weir_arena *arena;
} weir_op;

/* What a callback returns may lie in its arguments, the arena or the state, but not its stack. */
typedef weir_bytes weir_map_fn(weir_op *op, const weir_record *record);

/* `name`, `keyed` and `table` are as in weir_input_spec. In a table, a null value deletes. */
typedef struct weir_from_spec {
    const char *name;
    bool keyed;
    bool table;
    /* May change the record's key, value and event time; false drops it. Optional. */
    bool (*parse)(weir_op *op, weir_record *record);
} weir_from_spec;

weir_flow *weir_from(weir_plan *plan, const weir_from_spec *spec);
/* Declares the output `name`, and writes the flow to it. */
void weir_send_to(weir_flow *flow, const char *name);

weir_flow *weir_filter(weir_flow *flow, bool (*keep)(weir_op *op, const weir_record *record));
/* Give each record a new value, or a new key. */
weir_flow *weir_map(weir_flow *flow, weir_map_fn *value);
weir_flow *weir_key_by(weir_flow *flow, weir_map_fn *key);
/* `expand` calls weir_emit any number of times. What it emits keeps the time and the headers. */
weir_flow *weir_flat_map(weir_flow *flow, void (*expand)(weir_op *op, const weir_record *record));
void weir_emit(weir_op *op, weir_bytes key, weir_bytes value);
weir_flow *weir_merge(weir_flow *one, weir_flow *other);
/* Move each record to the task that owns its key; or copy it to every task. */
weir_flow *weir_partition_by(weir_flow *flow, const char *name);
weir_flow *weir_broadcast(weir_flow *flow, const char *name);
/* Each record with the reply as its value. Leave `replied` NULL. */
weir_flow *weir_async(weir_flow *flow, const weir_step_spec *spec);

/* A flat map with a store of its own, run in the task that owns the record's key. */
typedef struct weir_stateful_spec {
    const char *name;
    void (*process)(weir_op *op, weir_store *store, const weir_record *record);
    /* As in weir_store_spec. */
    int64_t ttl_ms;
} weir_stateful_spec;

weir_flow *weir_stateful(weir_flow *flow, const weir_stateful_spec *spec);

/* What the records of one key add up to. */
typedef struct weir_total {
    weir_bytes key;
    /* The fold's total; or, if it only counts, the count. */
    weir_bytes value;
    int64_t count;
    /* A window's times, from the start up to but without the end, and whether it has closed. */
    int64_t start_ms;
    int64_t end_ms;
    bool closed;
} weir_total;

/* How records add up. Without `add` or `reduce`, they are counted. */
typedef struct weir_fold {
    /* A total is `size` bytes without pointers, aligned to 8. It starts as zeros. */
    size_t size;
    void (*add)(weir_op *op, void *total, const weir_record *record);
    /* Adds another total, in any order, so that totals travel instead of records. Optional, but
     * sessions need it. */
    void (*merge)(void *total, const void *other);
    /* Instead of those, for a total of any size: returns the new one. It starts as null. */
    weir_bytes (*reduce)(weir_op *op, weir_bytes total, const weir_record *record);
    /* The value to emit. Without it: the total's bytes, or the count in decimal. */
    weir_bytes (*result)(weir_op *op, const weir_total *total);
} weir_fold;

/* A running total per key. It emits each changed key once per commit, unless `each_record`. */
typedef struct weir_aggregate_spec {
    const char *name;
    weir_fold fold;
    bool each_record;
    /* As in weir_store_spec. */
    int64_t ttl_ms;
} weir_aggregate_spec;

weir_flow *weir_aggregate(weir_flow *flow, const weir_aggregate_spec *spec);

/* A total per key and window, emitted once, when the window closes. */
typedef struct weir_window_spec {
    const char *name;
    /* Windows of `size_ms`. One starts every `hop_ms`; if that is 0, as the last one ends. */
    int64_t size_ms;
    int64_t hop_ms;
    /* Or sessions, each of which ends when its key has had no record for `gap_ms`. */
    int64_t gap_ms;
    /* How long past its end a window waits for records. Those that miss it are late: weir_late. */
    int64_t grace_ms;
    /* Go by the clock when a record arrives, rather than by its event time. */
    bool by_clock;
    /* Also emit each open window that changed, once per commit. */
    bool early;
    weir_fold fold;
} weir_window_spec;

weir_flow *weir_window(weir_flow *flow, const weir_window_spec *spec);

typedef struct weir_join_spec {
    const char *name;
    /* The value of a pair with one key. */
    weir_bytes (*join)(weir_op *op, const weir_record *left, const weir_record *right);
    /* A left join: a left record that finds no match is joined with NULL. */
    bool left;
    /* Two streams match if their times differ by this at most. */
    int64_t within_ms;
    /* How far a record may lie behind the watermark. */
    int64_t grace_ms;
} weir_join_spec;

/* If `right` is a table, each left record meets the row that was in force at its time. */
weir_flow *weir_join(weir_flow *left, weir_flow *right, const weir_join_spec *spec);

/* ---- Testing an app ----
 * A test runs an app as a processor does, on a log in memory and by a clock that the test moves.
 * Each input and output has a topic of its own name, and the input without a name reads "input".
 * The job is "local-1". Unless the settings say otherwise, it has one worker, which commits only
 * when it has nothing left to do, so a test goes the same way each time. After an error the job
 * does no more work. What a call returns lasts until weir_test_free, and a zero follows each key
 * and value. Use a test from one thread. */

typedef struct weir_test weir_test;

typedef struct weir_test_topic {
    const char *name;
    int32_t partitions;
} weir_test_topic;

/* All but the app is optional. */
typedef struct weir_test_spec {
    const weir_app *app;
    /* Lines of a job file, such as "task.dead.letter=dead". NULL ends them. */
    const char *const *settings;
    /* Of each input; 0 means 1. */
    int32_t partitions;
    /* Topics with another partition count. A NULL name ends them. */
    const weir_test_topic *topics;
    /* Where the clock starts; 0 means at WEIR_TEST_CLOCK. */
    int64_t clock_ms;
} weir_test_spec;

/* 2030-01-01T00:00:00Z */
#define WEIR_TEST_CLOCK INT64_C(1893456000000)

/* Never NULL. The job starts when it is first asked to work. */
weir_test *weir_test_new(const weir_test_spec *spec);
/* Accepts NULL. */
void weir_test_free(weir_test *test);
/* Why the job was refused or stopped, or why a call failed; NULL while all is well. */
const char *weir_test_error(const weir_test *test);

/* Records wait until the job is asked to work, and then arrive together, as a backlog. The first
 * picks the partition by the key, and for records without one takes each in turn. A time of 0 means
 * the clock's. */
void weir_test_push(weir_test *test, const char *topic, const weir_record *record);
void weir_test_push_to(weir_test *test, const char *topic, int32_t partition,
                       const weir_record *record);
/* The job sees the new time when it is next asked to work, before the records that wait. */
void weir_test_set_clock(weir_test *test, int64_t time_ms);

/* These ask the job to work, and start it if it is down. Each is false if it has failed. */

/* Returns once all that the records and the clock call for is committed. */
bool weir_test_settle(weir_test *test);
/* Settles, then ends the input, which fires every timer. Nothing may be pushed afterwards. */
bool weir_test_end(weir_test *test);
/* Lets the job work on what waits, and kills it, as SIGKILL does, in the middle of its next commit.
 * `close` still runs. The state folder is lost as well, unless `keep_state`. The job is then down.
 * The second lets some commits through first, to reach later stages. */
bool weir_test_crash(weir_test *test, bool keep_state);
bool weir_test_crash_after(weir_test *test, uint32_t commits, bool keep_state);
/* Settles and stops the job, unless it is down. It starts again with this app and these settings;
 * NULL keeps either. An error of the job's is forgotten. */
bool weir_test_restart(weir_test *test, const weir_app *app, const char *const *settings);

typedef struct weir_records {
    const weir_record *items;
    size_t count;
} weir_records;

/* What was committed to a topic since it was last read, one partition after another. */
weir_records weir_test_read(weir_test *test, const char *topic);
/* The same for rejected and late records: `task.dead.letter`, or else the job's own late topic. */
weir_records weir_test_letters(weir_test *test);
/* Both settle first. The first gives every key of a store, by task and then in byte order, with the
 * task as `partition`. The second gives a key's value in the first task that has it, or null. */
weir_records weir_test_scan(weir_test *test, const char *store);
weir_bytes weir_test_get(weir_test *test, const char *store, weir_bytes key);

/* ---- Running an app ----
 * docs/writing-apps.md shows each way. */

/* Changes whenever code that was built with an earlier header would no longer work. */
#define WEIR_ABI_VERSION 1

typedef struct weir_export {
    uint32_t abi_version;
    const weir_app *app;
} weir_export;

/* Once in a shared object, outside any function: makes it an app for `app.class=./NAME.so`. */
#define WEIR_EXPORT_APP(app) const weir_export weir_exported_app = {WEIR_ABI_VERSION, &(app)}
extern const weir_export weir_exported_app;

/* weir's command line, over a NULL-terminated list of apps. Returns the exit code. It takes the
 * process's signals over. */
int weir_main(int argc, char **argv, const weir_app *const *apps);

/* A processor inside your own program. It runs on threads of its own, logs to stderr, and leaves
 * your signals alone. Any thread may use it, until it is freed. */
typedef struct weir_runner weir_runner;

/* Never NULL: if the job file is wrong, the processor has ended, with that error. `overrides` are
 * "key=value". Both lists end with NULL, or are NULL; the apps must outlive the processor. */
weir_runner *weir_start(const char *job_file, const char *const *overrides,
                        const weir_app *const *apps);
/* True once it has ended; false if the timeout comes first. A negative timeout never does. */
bool weir_wait(weir_runner *runner, int64_t timeout_ms);
/* Asks it to commit, hand its tasks over and end. Does not wait. */
void weir_stop(weir_runner *runner);
/* Why it ended; NULL while it runs, or if it was stopped and all went well. */
const char *weir_runner_error(weir_runner *runner);
/* Stops it and waits, some 20 seconds at most. Accepts NULL. */
void weir_runner_free(weir_runner *runner);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
