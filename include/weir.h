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

/* ---- Declaring an app ---- */

typedef struct weir_plan weir_plan;
typedef struct weir_task weir_task;

/* `state` is the task's own memory: weir_app.state_size bytes, zeroed before `init`. */
typedef void weir_record_fn(weir_task *task, void *state, const weir_record *record);

typedef struct weir_app {
    /* What `app.class` calls it, and one line for `weir --help`. */
    const char *name;
    const char *summary;
    size_t state_size;
    /* Set if `process` needs keys: `weir local` then reads each line as KEY or KEY<TAB>VALUE. */
    bool keyed_input;
    /* Runs once per process, to declare stores, shuffles and outputs. Optional. */
    void (*declare)(weir_plan *plan);
    /* Runs when a task starts here, with its stores restored. Optional. */
    void (*init)(weir_task *task, void *state);
    /* Runs for each input record, in its partition's order. */
    weir_record_fn *process;
    /* Runs once for each `init`, to free what it made. It may not use stores or send. Optional. */
    void (*close)(weir_task *task, void *state);
} weir_app;

/* Names are made of letters, digits, `-` and `_`. A spec's name must outlive the job. */

typedef struct weir_store_spec {
    const char *name;
    /* Runs just before a commit, once for each key written since the last one, with its latest
     * value: null if it was deleted. It may send, but not use a store. Optional. */
    void (*changed)(weir_task *task, void *state, weir_bytes key, weir_bytes value);
    /* Set if only the receivers of shuffles use this store. Otherwise weir takes it to be keyed by
     * the inputs' partitions, and refuses inputs that would send one key to two tasks. */
    bool after_shuffle;
} weir_store_spec;

/* A shuffle carries each record to the task that owns its key. */
typedef struct weir_shuffle_spec {
    const char *name;
    /* Runs in the owning task. Records that one task sent arrive in order, unless combined. */
    weir_record_fn *receive;
    /* Folds `next` into `held`, so that a key travels once per commit. Both are `value_size` bytes,
     * as each value sent must be, and may be unaligned. The order of folding is not fixed. A
     * combined record has no headers, and the latest time of its parts. Optional. */
    void (*combine)(void *held, const void *next);
    size_t value_size;
} weir_shuffle_spec;

/* An output writes to the topic that the job file gives as `app.NAME`. */
typedef struct weir_output_spec {
    const char *name;
    /* Set if a record replaces earlier ones of its key. `weir local` then prints only the last. */
    bool updates;
} weir_output_spec;

void weir_declare_store(weir_plan *plan, const weir_store_spec *spec);
void weir_declare_shuffle(weir_plan *plan, const weir_shuffle_spec *spec);
void weir_declare_output(weir_plan *plan, const weir_output_spec *spec);

/* ---- In a task ---- */

typedef struct weir_store weir_store;
typedef struct weir_stream weir_stream;

/* Look up what was declared; best done in `init`. The results are valid until `close`. An unknown
 * name fails the task. */
weir_store *weir_task_store(weir_task *task, const char *name);
weir_stream *weir_task_shuffle(weir_task *task, const char *name);
weir_stream *weir_task_output(weir_task *task, const char *name);

/* Fails the task. It is retried from its last commit; if it fails at the same record
 * `task.retry.count` times, the job stops with this message. */
void weir_fail(weir_task *task, const char *format, ...) WEIR_PRINTF(2, 3);

/* Sends to an output or a shuffle, with the time of the record being processed. A key picks the
 * partition as Java clients do; without one, the record keeps its partition number. */
void weir_send(weir_stream *stream, weir_bytes key, weir_bytes value);
/* The same, with the headers and the time of `record`. */
void weir_send_record(weir_stream *stream, const weir_record *record);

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

/* ---- The program ---- */

/* weir's command line, over a NULL-terminated list of apps. Returns the exit code. */
int weir_main(int argc, char **argv, const weir_app *const *apps);

#ifdef __cplusplus
}
#endif
#endif
