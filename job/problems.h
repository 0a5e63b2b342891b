/* What is wrong with a job file. Reading goes on after a problem, so one pass finds them all. */
#ifndef WEIR_JOB_PROBLEMS_H
#define WEIR_JOB_PROBLEMS_H
#include "base/error.h"

enum {
    WEIR_PROBLEM_LIMIT = 200,
    /* Places that are not lines, which count from 1. */
    WEIR_WHOLE_FILE = 0,
    WEIR_COMMAND_LINE = -1,
};

/* Starts as zeros but for `file`, which it borrows. */
typedef struct {
    const char *file;
    /* Each is one line, "PLACE: cause; remedy", in the order found. */
    char *messages[WEIR_PROBLEM_LIMIT];
    size_t count;
} weir_problems;

/* Does nothing once the list is full. Returns false, as weir_error_set does. */
bool weir_problem(weir_problems *problems, int line, const char *format, ...) WEIR_PRINTF(3, 4);
void weir_problems_free(weir_problems *problems);
#endif
