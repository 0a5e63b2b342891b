#include "base/log.h"

#include <stdarg.h>
#include <time.h>

#include "base/clock.h"

enum { MESSAGE_SIZE = 2048, PREFIX_SIZE = 64, ESCAPE_SIZE = 4, REPEAT_MS = 10000 };

static size_t write_prefix(char *line, const weir_logger *logger, weir_log_level level)
{
    static const char *const names[] = {"INFO", "WARN", "ERROR"};
    if (logger->plain)
        return (size_t)snprintf(line, PREFIX_SIZE, "weir: ");
    int64_t now_ms = weir_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm parts;
    size_t size = strftime(line, PREFIX_SIZE, "%FT%T", gmtime_r(&seconds, &parts));
    return size + (size_t)snprintf(line + size, PREFIX_SIZE - size, ".%03dZ %s ",
                                   (int)(now_ms % 1000), names[level]);
}

/* C0 controls and DEL, and the two bytes of a C1 control in UTF-8. */
static size_t control_size(const unsigned char *text)
{
    if (text[0] < 0x20 || text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f ? 2 : 0;
}

void weir_log(const weir_logger *logger, weir_log_level level, const char *format, ...)
{
    if (level < logger->least || level >= WEIR_LOG_NOTHING)
        return;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char line[PREFIX_SIZE + ESCAPE_SIZE * MESSAGE_SIZE + 1];
    size_t size = write_prefix(line, logger, level);
    for (const unsigned char *at = (const unsigned char *)message; *at;) {
        size_t control = control_size(at);
        if (!control)
            line[size++] = (char)*at++;
        for (; control; control--)
            size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\x%02x", *at++);
    }
    line[size++] = '\n';
    fwrite(line, 1, size, logger->file);
    fflush(logger->file);
}

bool weir_log_due(weir_log_pace *pace)
{
    int64_t now_ms = weir_now_ms();
    if (now_ms < pace->next_ms)
        return false;
    pace->next_ms = now_ms + REPEAT_MS;
    return true;
}
