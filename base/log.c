#include "base/log.h"

#include <stdarg.h>
#include <time.h>
#include <utf8proc.h>

#include "base/clock.h"

enum { MESSAGE_SIZE = 2048, PREFIX_SIZE = 128, ESCAPE_SIZE = 6, REPEAT_MS = 10000 };

static size_t write_prefix(char *line, const weir_logger *logger, weir_log_level level)
{
    static const char *const names[] = {"INFO", "WARN", "ERROR"};
    if (logger->plain)
        return (size_t)snprintf(line, PREFIX_SIZE, "weir: ");
    int64_t now_ms = weir_wall_ms();
    time_t seconds = now_ms / 1000;
    struct tm parts;
    char time[PREFIX_SIZE / 2];
    strftime(time, sizeof time, "%FT%T", gmtime_r(&seconds, &parts));
    return (size_t)snprintf(line, PREFIX_SIZE,
                            logger->json ? "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"message\":\""
                                         : "%s.%03dZ %s ",
                            time, (int)(now_ms % 1000), names[level]);
}

/* C0 controls and DEL, and the two bytes of a C1 control in UTF-8. */
static size_t control_size(const unsigned char *text)
{
    if (text[0] < 0x20 || text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f ? 2 : 0;
}

static size_t write_text(char *line, const unsigned char *at)
{
    size_t size = 0;
    while (*at) {
        size_t control = control_size(at);
        if (!control)
            line[size++] = (char)*at++;
        for (; control; control--)
            size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\x%02x", *at++);
    }
    return size;
}

/* Bytes that are not UTF-8 become U+FFFD. */
static size_t write_json(char *line, const unsigned char *at)
{
    size_t size = 0;
    while (*at) {
        utf8proc_int32_t code;
        utf8proc_ssize_t taken = utf8proc_iterate(at, -1, &code);
        if (taken < 0 || control_size(at) || *at == '"' || *at == '\\')
            size += (size_t)snprintf(line + size, ESCAPE_SIZE + 1, "\\u%04x",
                                     taken < 0 ? 0xfffdU : (uint16_t)code);
        else
            size += (size_t)utf8proc_encode_char(code, (utf8proc_uint8_t *)line + size);
        at += taken < 0 ? 1 : taken;
    }
    line[size++] = '"';
    line[size++] = '}';
    return size;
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

    char line[PREFIX_SIZE + ESCAPE_SIZE * MESSAGE_SIZE];
    size_t size = write_prefix(line, logger, level);
    size += (logger->json ? write_json : write_text)(line + size, (const unsigned char *)message);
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
