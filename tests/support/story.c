#include "tests/support/story.h"

#include <stdio.h>

static weir_bytes text_or_null(const char *text)
{
    return text ? weir_text(text) : (weir_bytes){0};
}

void story_push(weir_test *test, const char *topic, int32_t partition, const char *key,
                const char *value, int64_t time_ms)
{
    weir_test_push_to(test, topic, partition,
                      &(weir_record){text_or_null(key), text_or_null(value), .time_ms = time_ms});
}

void story_check(weir_test *test, bool letters, const char *expected, const char *file, int line)
{
    if (!weir_test_settle(test)) {
        print_error("the job failed: %s\n", weir_test_error(test));
        _fail(file, line);
    }
    weir_records records = letters ? weir_test_letters(test) : weir_test_read(test, "output");
    weir_buffer text = {0};
    for (size_t i = 0; i < records.count; i++) {
        weir_buffer_append(&text, weir_text(i ? " " : ""));
        weir_buffer_append(&text, records.items[i].key);
        weir_buffer_append(&text, weir_text("="));
        weir_buffer_append(&text, records.items[i].value);
    }
    check_text(weir_buffer_bytes(&text), expected, file, line);
    weir_buffer_free(&text);
}

void story_check_stop(weir_test *test, const char *part, const char *file, int line)
{
    const char *error = weir_test_settle(test) ? "(none)" : weir_test_error(test);
    if (strstr(error, part))
        return;
    print_error("expected an error with \"%s\", got: %s\n", part, error);
    _fail(file, line);
}

void story_say(weir_task *task, weir_bytes key, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_send(weir_task_output(task, "output"), key, weir_text(text));
}

bool story_is(weir_bytes bytes, const char *text)
{
    return bytes.data && weir_bytes_equal(bytes, weir_text(text));
}
