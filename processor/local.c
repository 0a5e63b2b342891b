/* weir local: the real processor, on a log in memory that is fed from files. */
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "processor/commands.h"
#include "processor/lines.h"
#include "processor/printer.h"
#include "processor/processor.h"
#include "processor/signals.h"
#include "stream/memory.h"

/* How much input may wait in memory: what the fastest app reads in a few commits. */
#define WINDOW_BYTES (96 * WEIR_MIB)
enum { RUN = 1024, WINDOW_RUNS = 2048, POLL_MS = 5, INPUT_WAIT_MS = 50, EXIT_SIGNALLED = 128 };

/* Records that were appended together. */
typedef struct {
    int64_t end_offset;
    size_t bytes;
} fed_run;

typedef struct {
    weir_config *config;
    weir_cluster *cluster;
    weir_processor *processor;
    weir_printer *printer;
    /* The runs that the job has not committed, as a ring. */
    fed_run runs[WINDOW_RUNS];
    size_t first_run;
    size_t run_count;
    size_t waiting_bytes;
    int64_t fed;
    int signal_number;
} local_job;

static bool make_topics(const local_job *job, weir_error *err)
{
    static const weir_setting compact = {"cleanup.policy", "compact"};
    const weir_config *config = job->config;
    for (size_t i = 0; i < config->plan->output_count; i++) {
        weir_topic_spec output = {config->output_topics[i], 1, &compact,
                                  config->plan->outputs[i].updates};
        if (!weir_cluster_create_topic(job->cluster, &output, err))
            return false;
    }
    for (size_t i = 0; i < config->input_count; i++)
        if (!weir_cluster_create_topic(
                job->cluster, &(weir_topic_spec){config->inputs[i].topic, .partitions = 1}, err))
            return false;
    return true;
}

/* Waits a little, then prints results and frees the input that the job is done with. */
static bool look_after(local_job *job, int32_t wait_ms, weir_error *err)
{
    job->signal_number = weir_signals_take(wait_ms);
    if (job->signal_number)
        return weir_error_set(err, WEIR_ERROR_CANCELLED, "interrupted");
    if (weir_processor_wait(job->processor, 0, err))
        return false;
    weir_position done = {job->config->inputs[0].topic, 0, 0};
    int64_t committed = weir_processor_position(job->processor, done.topic, 0);
    for (; job->run_count && job->runs[job->first_run].end_offset <= committed; job->run_count--) {
        /* The last record read stays, for the task to know it again. */
        done.offset = job->runs[job->first_run].end_offset - 1;
        job->waiting_bytes -= job->runs[job->first_run].bytes;
        job->first_run = (job->first_run + 1) % WINDOW_RUNS;
    }
    return (!done.offset || weir_cluster_purge(job->cluster, &done, 1, err)) &&
           weir_printer_pump(job->printer, err);
}

static weir_record record_of(weir_bytes line, bool keyed)
{
    if (!keyed)
        return (weir_record){.value = line};
    const char *text = line.data;
    const char *tab = memchr(text, '\t', line.size);
    if (!tab)
        return (weir_record){.key = line, .value = {"", 0}};
    size_t key_size = (size_t)(tab - text);
    return (weir_record){.key = {text, key_size}, .value = {tab + 1, line.size - key_size - 1}};
}

static bool feed_lines_read(local_job *job, weir_lines *lines, weir_error *err)
{
    for (;;) {
        weir_record records[RUN];
        size_t count = 0;
        size_t bytes = 0;
        for (weir_bytes line; count < RUN && weir_lines_next(lines, &line); count++) {
            records[count] = record_of(line, job->config->plan->app->keyed_input);
            bytes += line.size;
        }
        if (!count)
            return true;
        while (job->run_count == WINDOW_RUNS || job->waiting_bytes > WINDOW_BYTES)
            if (!look_after(job, POLL_MS, err))
                return false;
        if (!weir_cluster_append(job->cluster, job->config->inputs[0].topic, 0, records, count,
                                 err))
            return false;
        job->fed += (int64_t)count;
        job->waiting_bytes += bytes;
        job->runs[(job->first_run + job->run_count++) % WINDOW_RUNS] = (fed_run){job->fed, bytes};
    }
}

static bool feed_file(local_job *job, const char *path, weir_error *err)
{
    weir_lines *lines = weir_lines_open(path, err);
    bool ok = lines;
    while (ok && !weir_lines_ended(lines))
        ok = weir_lines_fill(lines, INPUT_WAIT_MS, err) && feed_lines_read(job, lines, err) &&
             look_after(job, 0, err);
    weir_lines_free(lines);
    return ok;
}

/* Every position is read before any topic's end, so a frame in flight is never missed: whatever
 * sent it was not yet committed, or it is already in its topic. */
static bool is_finished(const local_job *job, bool *finished, weir_error *err)
{
    const weir_config *config = job->config;
    size_t shuffles = config->plan->shuffle_count;
    int32_t tasks = WEIR_MAX(config->intermediate_partitions, 1);
    *finished = weir_processor_position(job->processor, config->inputs[0].topic, 0) == job->fed;
    int64_t ahead = 0;
    for (size_t i = 0; i < shuffles; i++)
        for (int32_t task = 0; task < tasks; task++)
            ahead -= weir_processor_position(job->processor, config->shuffle_topics[i], task);
    for (size_t i = 0; *finished && i < shuffles; i++) {
        for (int32_t task = 0; task < tasks; task++) {
            weir_bounds bounds;
            if (!weir_cluster_bounds(job->cluster, config->shuffle_topics[i], task, &bounds, err))
                return false;
            ahead += bounds.high;
        }
    }
    *finished &= ahead == 0;
    return true;
}

static bool run_job(local_job *job, const char *const *files, size_t file_count, weir_error *err)
{
    for (size_t i = 0; i < file_count; i++)
        if (!feed_file(job, files[i], err))
            return false;
    for (bool finished = false; !finished;)
        if (!look_after(job, POLL_MS, err) || !is_finished(job, &finished, err))
            return false;
    return weir_printer_finish(job->printer, err);
}

static int run_in_folder(local_job *job, const char *folder, const char *const *files,
                         size_t file_count)
{
    weir_logger logger = {.file = stderr, .least = WEIR_LOG_WARN, .plain = true};
    weir_cancel cancel;
    weir_cancel_init(&cancel);
    job->cluster = weir_memory_cluster_new(&cancel);
    weir_error err;
    bool ok = make_topics(job, &err) &&
              (job->printer = weir_printer_new(job->config, job->cluster, stdout, &err));
    if (ok) {
        job->processor = weir_processor_start(&(weir_processor_options){
            job->config, job->cluster, &cancel, folder, &logger, .serves = false});
        ok = run_job(job, files, file_count, &err);
    }
    int code = ok || err.kind == WEIR_ERROR_CANCELLED ? WEIR_EXIT_DONE : weir_complain(&err);
    if (job->processor && !weir_processor_free(job->processor))
        _exit(WEIR_EXIT_FAILED);
    weir_printer_free(job->printer);
    weir_cluster_free(job->cluster);
    weir_cancel_destroy(&cancel);
    return job->signal_number ? EXIT_SIGNALLED + job->signal_number : code;
}

/* A missing file is refused before any is read. */
static int run_on_files(local_job *job, const char *const *files, size_t file_count)
{
    weir_error err;
    for (size_t i = 0; i < file_count; i++) {
        if (strcmp(files[i], "-") != 0 && access(files[i], R_OK) != 0) {
            weir_lines_free(weir_lines_open(files[i], &err));
            return weir_complain(&err);
        }
    }
    char *folder = weir_make_temporary_folder(&err);
    if (!folder)
        return weir_complain(&err);
    weir_signals_hold();
    int code = run_in_folder(job, folder, files, file_count);
    if (!weir_remove_tree(folder, &err))
        code = weir_complain(&err);
    free(folder);
    return code;
}

int weir_command_local(const weir_invocation *call)
{
    const char **files = weir_alloc(call->count, sizeof *files);
    const char **overrides = weir_alloc(call->count, sizeof *overrides);
    size_t file_count = 0;
    size_t override_count = 0;
    for (size_t i = 1; i < call->count; i++) {
        const char *argument = call->arguments[i];
        /* Paths such as day=1/part.txt are common. */
        if (strchr(argument, '=') && access(argument, F_OK) != 0)
            overrides[override_count++] = argument;
        else
            files[file_count++] = argument;
    }
    if (!file_count)
        files[file_count++] = "-";

    weir_error err;
    local_job *job = weir_alloc(1, sizeof *job);
    job->config =
        weir_config_local(call->arguments[0], overrides, override_count, call->apps, &err);
    int code = job->config ? run_on_files(job, files, file_count) : weir_complain(&err);
    weir_config_free(job->config);
    free(job);
    free(overrides);
    free(files);
    return code;
}
