/* The commands of weir's command line. Each returns the exit code. */
#ifndef WEIR_PROCESSOR_COMMANDS_H
#define WEIR_PROCESSOR_COMMANDS_H
#include "base/error.h"

enum { WEIR_EXIT_DONE, WEIR_EXIT_FAILED, WEIR_EXIT_USAGE };

/* What follows the command's name. */
typedef struct {
    const weir_app *const *apps;
    const char *const *arguments;
    size_t count;
} weir_invocation;

int weir_command_run(const weir_invocation *call);
int weir_command_local(const weir_invocation *call);

/* Prints the error as the command's one line, and gives its exit code. */
int weir_complain(const weir_error *err);
#endif
