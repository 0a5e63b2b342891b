/* weir.h: looking up what was declared, failing, and sending. */
#include <stdarg.h>
#include <stdio.h>

#include "container/api.h"

bool weir_refuse_call(weir_task *task, const char *call)
{
    if (weir_task_failed(task))
        return false;
    weir_error_set(&task->error, WEIR_ERROR_FATAL, "the app may not call %s from `%s`", call,
                   task->allowed == WEIR_ALLOW_SENDS ? "changed" : "close");
    return weir_task_note_failure(task);
}

void weir_fail(weir_task *task, const char *format, ...)
{
    if (weir_task_failed(task))
        return;
    task->error.kind = WEIR_ERROR_FAILED;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(task->error.message, sizeof task->error.message, format, arguments);
    va_end(arguments);
    weir_task_note_failure(task);
}

static void refuse_name(weir_task *task, const char *what, const char *name)
{
    if (weir_task_failed(task))
        return;
    weir_error_set(&task->error, WEIR_ERROR_FATAL,
                   "the app has no %s \"%s\": declare it with weir_declare_%s", what, name, what);
    weir_task_note_failure(task);
}

weir_store *weir_task_store(weir_task *task, const char *name)
{
    for (size_t i = 0; i < task->plan->store_count; i++)
        if (strcmp(task->plan->stores[i].name, name) == 0)
            return &task->stores[i];
    refuse_name(task, "store", name);
    return &task->no_store;
}

weir_stream *weir_task_shuffle(weir_task *task, const char *name)
{
    for (size_t i = 0; i < task->plan->shuffle_count; i++)
        if (strcmp(task->plan->shuffles[i].name, name) == 0)
            return &task->shuffles[i];
    refuse_name(task, "shuffle", name);
    return &task->no_stream;
}

weir_stream *weir_task_output(weir_task *task, const char *name)
{
    for (size_t i = 0; i < task->plan->output_count; i++)
        if (strcmp(task->plan->outputs[i].name, name) == 0)
            return &task->outputs[i];
    refuse_name(task, "output", name);
    return &task->no_stream;
}

static bool send_to_output(weir_task *task, const weir_output *output, const weir_record *record)
{
    int32_t partition = record->key.data ? weir_partition_of_key(record->key, output->partitions)
                                         : task->partition % output->partitions;
    return weir_sink_write(output->sink, partition, record, &task->error);
}

void weir_send_record(weir_stream *stream, const weir_record *record)
{
    weir_task *task = stream->task;
    if (!weir_may_call(task, WEIR_ALLOW_SENDS, "weir_send"))
        return;
    task->moved = true;
    if (!(stream->shuffler
              ? weir_shuffler_send(stream->shuffler, record, task->partition, &task->error)
              : send_to_output(task, stream->output, record)))
        weir_task_note_failure(task);
}

void weir_send(weir_stream *stream, weir_bytes key, weir_bytes value)
{
    weir_send_record(stream,
                     &(weir_record){.key = key, .value = value, .time_ms = stream->task->time_ms});
}
