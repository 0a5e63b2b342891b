/* The inside of a task, for the files of this folder only. Threads: the worker's. */
#ifndef WEIR_CONTAINER_TASK_TASK_PRIVATE_H
#define WEIR_CONTAINER_TASK_TASK_PRIVATE_H
#include "container/task/async_io.h"
#include "container/task/task.h"
#include "container/time/alignment.h"
#include "container/time/notes.h"

/* What becomes of the app's calls in the callback that runs. */
typedef enum {
    WEIR_CALLS_DIRECT,
    /* They take a slower path: they must be undoable, or some stores are out of bounds. */
    WEIR_CALLS_GUARDED,
    /* They do nothing, since the task has failed or a rejection is pending. */
    WEIR_CALLS_BLOCKED,
} weir_call_mode;

struct weir_store {
    weir_task *task;
    weir_kv *kv;
    const weir_store_spec *spec;
    size_t index;
    /* A key and a value that are no larger than this together surely fit the changelog. */
    size_t sure_bytes;
    /* For a store with side inputs: its look-ups of keys that another task owns, and their misses.
     */
    bool has_side_inputs;
    uint64_t foreign_look_ups;
    uint64_t foreign_misses;
    /* Only a query has made it keep its keys in order, which it does until then; else 0. */
    int64_t order_needed_ms;
};

/* An output, a shuffle or a step. */
struct weir_stream {
    weir_task *task;
    weir_output *output;
    weir_shuffler *shuffler;
    const weir_step_spec *step;
    /* Its column in the counts of sends: see weir_graph. */
    size_t number;
    /* Only earlier stages may send to it. */
    unsigned stage;
    /* For a shuffle that combines: the size of its values; else 0. */
    size_t combined_size;
    /* For a shuffle with a short cut: this task's own partition of it. */
    weir_source *own_partition;
};

struct weir_timer {
    weir_task *task;
    weir_timer_queue *queue;
};

/* The callback for some kind of record. */
typedef struct {
    weir_record_fn *run;
    void *context;
    unsigned stage;
    /* The operator that it belongs to. */
    uint32_t op;
} weir_handler;

/* Where the records of one source go. It is the owner of that source's batches. */
typedef struct {
    weir_task *task;
    weir_source *source;
    weir_handler handler;
    /* The app gives the records their event time. */
    bool sets_time;
    /* NULL unless some watermark depends on the source. */
    weir_partition_time *time;
    /* The set of stores in which the records' keys are likely to be looked up. */
    uint64_t keyed_stores;
} weir_route;

/* The callback that runs. */
typedef struct {
    weir_handler handler;
    /* Its operator's row of the counts of sends. */
    uint64_t *sends;
    weir_call_mode mode;
    /* `mode` is WEIR_CALLS_BLOCKED. This is what weir_rejection_flag points to. */
    bool blocked;
    /* It leaves something for weir_dispatch to clear up: see the last fields, and weir_effects. */
    bool untidy;
    /* In `changed`, stores before this one are out of bounds. */
    size_t first_store;

    /* NULL in `init` and the like. */
    const weir_record *record;
    /* What a dead letter holds, if that is not `record`. */
    const weir_record *request;
    /* NULL unless the record comes from a source. */
    const weir_route *route;
    /* For container/task/site.h: the records that `record` is one of; or the call that it replies
     * to; or the timer's spec; or the store and the key that have changed. */
    const weir_record *batch;
    const weir_record *batch_end;
    const weir_async_call *call;
    const weir_timer_spec *timer;
    const weir_store_spec *changed;
    weir_bytes changed_key;
    /* See weir_begin_record. */
    const weir_record *begun;
    const weir_record *begun_other;
    unsigned record_depth;
    /* Where weir_show writes to, in a store's `show`; else NULL. */
    weir_listing *listing;
    /* The pending rejection skips this poison record; else NULL. */
    const weir_poison *skipped;
    /* What is sent takes its time, and without a key its partition, from these. */
    int64_t time_ms;
    int32_t partition;
    /* What the record counts as for its partition's event time. */
    int64_t event_ms;
    /* When it began, by weir_rough_now_ms. */
    int64_t began_ms;
    /* For a timer: the time up to which timers are due. A later one fires early. */
    int64_t due_ms;
    /* Its async calls can reach the watermarks from this index on, and no earlier ones. */
    size_t first_watermark;

    bool rejected;
    /* The rejection is that of weir_postpone. */
    bool postponed;
    /* It has sent or written something for this record, or it is no callback that can run again. */
    bool has_acted;
    /* It has set a savepoint, so it catches rejections by itself. */
    bool catches;
    /* weir_late has written its record to the letter topic. */
    bool lettered;
    weir_cursor *cursors;
    /* What weir_update gave while calls were blocked, so that the app need check nothing. */
    weir_arena spares;
} weir_callback;

/* What a send to the topic of dead letters counts as, and for which operator. */
typedef struct {
    enum { WEIR_NO_LETTER, WEIR_LETTER_DEAD, WEIR_LETTER_LATE } kind;
    uint32_t op;
} weir_letter_tally;

typedef struct weir_staged_send weir_staged_send;

/* What the callback has done since its last savepoint. It is only kept with `task.dead.letter`. */
typedef struct {
    /* The set of stores whose undo logs are not empty. */
    uint64_t stores;
    /* The sends that are held back, oldest first, and their memory. */
    weir_staged_send *first_send;
    weir_staged_send *last_send;
    weir_arena arena;
} weir_effects;

/* How far the drain that is under way has got in this task. */
typedef struct {
    bool final;
    /* How many stages it has passed. */
    unsigned stages;
    /* The silent partitions have been probed once more. */
    bool probed;
    /* In a final drain: the set of declared watermarks whose timers all fire now. */
    uint64_t finished_watermarks;
    /* The other timers fire in rounds. These are the steps made, and the present round's limits. */
    size_t round_steps;
    int64_t round_clock_ms;
    int64_t round_event_ms;
    bool rounds_again;
    /* The open transaction holds the last of the task's work. */
    bool done;
} weir_task_drain;

/* A task's wait after weir_postpone. Times are by weir_now_ms. */
typedef struct {
    /* 0 unless the task is waiting. */
    int64_t began_ms;
    int64_t retry_ms;
    /* The operator that postponed. */
    uint32_t op;
    /* The log has told of this wait. */
    bool logged;
    weir_log_pace pace;
} weir_task_wait;

/* A record that the task has to skip. */
typedef struct {
    weir_poison listed;
    /* The open transaction has skipped it. */
    bool met;
    /* The calls that were not performed because of it, and are still to be set aside. */
    size_t pending_calls;
} weir_task_poison;

/* The lines that the app has logged in one second, by weir_rough_now_ms. */
typedef struct {
    int64_t second;
    uint64_t lines;
    uint64_t dropped;
} weir_task_log_rate;

typedef struct weir_memory weir_memory;

struct weir_task {
    const weir_context *context;
    const weir_plan *plan;
    weir_task_slot *slot;
    weir_shared *shared;
    weir_callback callback;
    /* The number of tasks in the job. It cannot change while the job has a store or a shuffle. */
    uint32_t task_count;
    uint32_t yield_checks;
    /* The app's clock, as of this turn. */
    int64_t clock_ms;
    /* Something is due before the next record: a timer, or replies. */
    bool interrupted;
    /* It needs a commit even if no source has moved and no store has changed. Only
     * weir_task_mark_dirty sets it, and only weir_task_committed clears it. */
    bool dirty;
    /* The last commit came in the middle of some work, and so reported no progress. Another is due
     * as soon as that work is done, before any more input. */
    bool owes_commit;
    bool wants_shutdown;
    /* Its last turn ended for want of a reply. */
    bool awaits_reply;
    /* Its tables are loaded, so its other sources have started and its timers fire. */
    bool reading_all;
    /* See weir_may_be_overtaken. */
    bool may_be_overtaken;
    /* How many of the plan's `starts` are behind it, as conditions that hold or as no conditions.
     */
    uint32_t met_conditions;
    weir_task_wait wait;

    /* What the app holds. */
    void *state;
    weir_memory *memories;
    /* The plan's stores, and then one without a `kv`, which ends the check after each record. */
    weir_store *stores;
    weir_stream *outputs;
    weir_stream *shuffles;
    weir_stream *steps;
    weir_timer *timer_handles;
    /* Cursors that were closed, kept so that a scan for each record allocates nothing. */
    weir_cursor *idle_cursors;
    /* These are given for a name that was not declared. */
    weir_store no_store;
    weir_stream no_stream;
    weir_timer no_timer;
    int64_t no_number;

    weir_inputs inputs;
    /* One for each source. */
    weir_route *routes;
    weir_frame_reader frame;
    /* The offset of the frame that is being read. */
    int64_t frame_offset;
    weir_bootstrap bootstrap;
    weir_task_drain drain;

    weir_timers timers;
    weir_watermarks watermarks;
    weir_pace pace;
    /* It waits for other tasks to catch up in event time. */
    bool ahead;
    weir_notes notes;
    int64_t periodic_ms;

    /* NULL if the app has no steps. */
    weir_async_io *calls;
    /* The least `first_watermark` of the callbacks that made the pending calls. */
    size_t first_held_watermark;

    weir_effects effects;
    /* The cause of the pending rejection. */
    char cause[sizeof((weir_error){0}.message)];
    weir_log_pace letter_pace;
    /* The committed counts of letters, in all and for each operator. `has_new_letters` says that
     * the checkpoint's are ahead of them. */
    int64_t dead_letters;
    int64_t late_records;
    weir_operator_share *operators;
    bool has_new_letters;
    weir_task_poison *poisons;
    size_t poison_count;
    weir_task_log_rate log;

    /* `failed_at.topic` is NULL if no record is at fault. */
    bool failed;
    weir_error error;
    weir_position failed_at;
    char failed_topic[WEIR_TOPIC_SIZE];
    /* Where the first failure came, if that was in a callback. Its `at` is not kept. */
    weir_failure failed_in;
};

static inline uint32_t weir_task_operator(const weir_task *task)
{
    return *task->shared->running;
}

/* NULL in `init` and the like. */
static inline const char *weir_task_operator_name(const weir_task *task)
{
    uint32_t op = weir_task_operator(task);
    return op == WEIR_RUNTIME_OPERATOR ? NULL : task->plan->graph->operators[op].name;
}

/* ---- status.c ---- */

/* Fails the task with `task->error`, which was just set. The record at fault is `record`, or the
 * one being processed. Both return false. */
bool weir_task_fail_at(weir_task *task, const weir_record *record) __attribute__((cold));
bool weir_task_note_failure(weir_task *task) __attribute__((cold));
/* Blocks the app's calls, or lets them through again unless the task has failed. */
void weir_task_block_calls(weir_task *task, bool blocked);
/* Call when the app makes a call while they are blocked. That is an error only in `close`. Returns
 * false. */
bool weir_refuse_call(weir_task *task, const char *call) __attribute__((cold));

static inline bool weir_may_call(weir_task *task, const char *call)
{
    task->callback.has_acted = true;
    return task->callback.mode != WEIR_CALLS_BLOCKED || weir_refuse_call(task, call);
}

/* A commit is due, the turn is over, or memory is short. `now_ms` is by weir_rough_now_ms. */
static inline bool weir_task_must_pause(const weir_task *task, int64_t now_ms)
{
    return now_ms >= task->shared->pause_ms ||
           (task->stores->kv && !weir_storage_has_room(task->context->storage) &&
            weir_task_is_crowded(task));
}

/* Whether a store's `changed` has yet to run for some key. With `only_tables`, only stores that
 * tables alone reach count. */
bool weir_task_has_unreported_changes(const weir_task *task, bool only_tables);

/* ---- query.c ---- */

/* Frees what queries have needed, once none has come for a while. */
void weir_task_end_queries(weir_task *task);

/* ---- api_store.c, api_task.c and api_log.c ---- */

/* Logs how many of the app's lines were dropped, if any. */
void weir_task_flush_log(weir_task *task);
/* Frees the cursors, once all are closed. */
void weir_task_free_cursors(weir_task *task);
/* Frees what weir_task_memory gave. */
void weir_task_release_memories(weir_task *task);
#endif
