/* Picks the command. */
#include <stdio.h>

#include "base/log.h"
#include "base/memory.h"
#include "processor/commands.h"

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;
    int (*run)(const weir_invocation *call);
} command;

static const command commands[] = {
    {"run", "JOB [key=value ...]",
     "Runs one processor of the job that the file JOB describes. Start as many as you like.",
     weir_command_run},
    {"local", "APP [FILE ...] [key=value ...]",
     "Runs an app with no server, on the lines of the files or of stdin, and prints its results.",
     weir_command_local},
};

int weir_complain(const weir_error *err)
{
    weir_log(&(weir_logger){.file = stderr, .plain = true}, WEIR_LOG_ERROR, "%s", err->message);
    return err->kind == WEIR_ERROR_USAGE ? WEIR_EXIT_USAGE : WEIR_EXIT_FAILED;
}

static void print_command(FILE *to, const command *described)
{
    fprintf(to, "  weir %s %s\n      %s\n", described->name, described->arguments,
            described->summary);
}

static void print_help(FILE *to, const weir_app *const *apps)
{
    fputs("weir runs stateful jobs over Kafka topics, exactly once.\n\nUsage:\n", to);
    for (size_t i = 0; i < WEIR_COUNT(commands); i++)
        print_command(to, &commands[i]);
    fputs("  weir --help\n  weir --version\n\nApps:\n", to);
    for (; *apps; apps++)
        fprintf(to, "  %-12s %s\n", (*apps)->name, (*apps)->summary ? (*apps)->summary : "");
    fputs("\nExit codes: 0 done, 1 failed, 2 wrong call or job file. Logs go to stderr.\n", to);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int run_command(const command *chosen, const weir_invocation *call)
{
    weir_error err;
    for (size_t i = 0; i < call->count; i++) {
        const char *argument = call->arguments[i];
        if (asks_for_help(argument)) {
            print_command(stdout, chosen);
            return WEIR_EXIT_DONE;
        }
        if (argument[0] == '-' && argument[1]) {
            /* Not what follows a `=`, which may be a secret. */
            weir_error_set(&err, WEIR_ERROR_USAGE, "unknown option %.*s; usage: weir %s %s",
                           (int)strcspn(argument, "="), argument, chosen->name, chosen->arguments);
            return weir_complain(&err);
        }
    }
    if (call->count)
        return chosen->run(call);
    weir_error_set(&err, WEIR_ERROR_USAGE, "too few arguments; usage: weir %s %s", chosen->name,
                   chosen->arguments);
    return weir_complain(&err);
}

int weir_main(int argc, char **argv, const weir_app *const *apps)
{
    if (argc < 2) {
        print_help(stderr, apps);
        return WEIR_EXIT_USAGE;
    }
    if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_help(stdout, apps);
        return WEIR_EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("weir " WEIR_VERSION);
        return WEIR_EXIT_DONE;
    }
    weir_invocation call = {apps, (const char *const *)argv + 2, (size_t)argc - 2};
    for (size_t i = 0; i < WEIR_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return run_command(&commands[i], &call);
    weir_error err;
    weir_error_set(&err, WEIR_ERROR_USAGE, "unknown command \"%s\"; `weir --help` lists them",
                   argv[1]);
    return weir_complain(&err);
}
