/* Running another program, without a shell. Threads: any. */
#ifndef WEIR_BASE_PROGRAM_H
#define WEIR_BASE_PROGRAM_H
#include "base/bytes.h"
#include "base/thread.h"

/* Splits at blanks. Quotes of either kind keep blanks within a word; nothing else is special. The
 * array ends with NULL, and one free() releases it. NULL for an open quote, or no word. */
char **weir_split_command(const char *line);

/* Runs it with no input, drops its stderr, and appends up to `limit` bytes of its stdout. It must
 * exit with 0. After the timeout (WEIR_ERROR_UNAVAILABLE) or the cancel, its process group is
 * killed. No error quotes the words or the output. */
bool weir_run_program(char *const *words, int64_t timeout_ms, size_t limit, weir_cancel *cancel,
                      weir_buffer *output, weir_error *err);
#endif
