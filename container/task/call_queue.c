#include "container/task/call_queue.h"

#include "container/task/poison.h"

enum {
    VERSION = 1,
    /* A zero, which no timer's name begins with, and the call's number. */
    KEY_SIZE = 9,
    /* The version and the stage come before the step's name. */
    NAME_AT = 2,
};

static weir_store *store_of(const weir_task *task)
{
    return &task->stores[task->plan->timer_store];
}

static weir_bytes key_of(const weir_async_call *call, uint8_t key[KEY_SIZE])
{
    key[0] = 0;
    weir_store_be64(key + 1, call->number);
    return (weir_bytes){key, KEY_SIZE};
}

const weir_output *weir_call_queue_refuses(const weir_task *task, const weir_record *request)
{
    size_t size = KEY_SIZE + NAME_AT + WEIR_NAME_LIMIT + 1 + weir_frame_cost(request);
    const weir_store *store = store_of(task);
    return size <= store->sure_bytes ? NULL
                                     : &task->shared->transaction->changelog_topics[store->index];
}

static bool start_stored(weir_task *task, weir_bytes key, weir_bytes value)
{
    const char *text = value.data;
    if (key.size != KEY_SIZE || value.size <= NAME_AT || text[0] != VERSION ||
        !memchr(text + NAME_AT, '\0', value.size - NAME_AT))
        return weir_error_set(&task->error, WEIR_ERROR_FATAL,
                              "a call was queued by a later weir: upgrade this processor");
    weir_async_call call = {.stage = (uint8_t)text[1],
                            .number = weir_load_be64((const uint8_t *)key.data + 1)};
    for (size_t i = 0; i < task->plan->step_count; i++)
        if (strcmp(task->plan->steps[i].name, text + NAME_AT) == 0)
            call.step = &task->plan->steps[i];
    if (!call.step)
        return weir_error_set(&task->error, WEIR_ERROR_FATAL,
                              "calls of step %s are queued, and the app no longer has that step; "
                              "run the earlier app, and `weir drain` it before you upgrade",
                              text + NAME_AT);
    size_t frame_at = NAME_AT + strlen(call.step->name) + 1;
    size_t count = 0;
    weir_record frame = {.value = {text + frame_at, value.size - frame_at}};
    if (!weir_frame_open(&task->frame, &frame, &task->error) ||
        !weir_frame_read(&task->frame, &call.record, 1, &count, &task->error))
        return false;
    call.skipped = weir_task_is_poison_call(task, &call);
    weir_async_io_start(task->calls, &call);
    return true;
}

bool weir_call_queue_load(weir_task *task)
{
    weir_kv_cursor *cursor =
        weir_kv_scan(store_of(task)->kv, (weir_bytes){"\0", 1}, (weir_bytes){"\1", 1});
    weir_bytes key;
    weir_bytes value;
    bool ok = true;
    while (ok && (ok = weir_kv_next(cursor, &key, &value, &task->error)) && key.data)
        ok = start_stored(task, key, value);
    weir_kv_cursor_close(cursor);
    return ok || weir_task_note_failure(task);
}

bool weir_call_queue_save(weir_task *task)
{
    weir_frame frame = {0};
    weir_buffer value = {0};
    bool ok = true;
    for (const weir_async_call *call; ok && (call = weir_async_io_number_next(task->calls));) {
        uint8_t key[KEY_SIZE];
        weir_buffer_set(&value, (weir_bytes){(uint8_t[]){VERSION, (uint8_t)call->stage}, NAME_AT});
        weir_buffer_append(&value, (weir_bytes){call->step->name, strlen(call->step->name) + 1});
        weir_frame_append(&frame, &call->record);
        weir_buffer_append(&value, weir_frame_finish(&frame, 0));
        ok = weir_kv_put(store_of(task)->kv, key_of(call, key), weir_buffer_bytes(&value),
                         &task->error);
    }
    weir_buffer_free(&frame.bytes);
    weir_buffer_free(&value);
    return ok || weir_task_note_failure(task);
}

bool weir_call_queue_forget(weir_task *task, const weir_async_call *call)
{
    uint8_t key[KEY_SIZE];
    return !call->number ||
           weir_kv_put(store_of(task)->kv, key_of(call, key), (weir_bytes){0}, &task->error) ||
           weir_task_note_failure(task);
}
