/* One line per event. Control characters are escaped, so that users' text cannot forge a line or
 * drive a terminal. Threads: any. */
#ifndef WEIR_BASE_LOG_H
#define WEIR_BASE_LOG_H
#include <stdio.h>

#include "weir.h"

typedef enum { WEIR_LOG_INFO, WEIR_LOG_WARN, WEIR_LOG_ERROR, WEIR_LOG_NOTHING } weir_log_level;

typedef struct {
    FILE *file;
    /* Lines below this level are dropped. */
    weir_log_level least;
    /* Begin lines with "weir:" rather than the time and level, as a command's complaints do. */
    bool plain;
    /* Each line is an object with "time", "level" and "message". */
    bool json;
} weir_logger;

void weir_log(const weir_logger *logger, weir_log_level level, const char *format, ...)
    WEIR_PRINTF(3, 4);

/* Keeps a lasting trouble from filling the log. Starts as zeros; for one thread. */
typedef struct {
    int64_t next_ms;
} weir_log_pace;

/* True at first, then at most every ten seconds. */
bool weir_log_due(weir_log_pace *pace);
#endif
