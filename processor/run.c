/* weir run */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "processor/commands.h"
#include "processor/processor.h"
#include "processor/signals.h"
#include "stream/kafka.h"

enum { POLL_MS = 100, STOPPING_POLL_MS = 10 };

/* Each store and each connection takes some, and the usual soft limit is only 1024. */
static void allow_all_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

_Noreturn static void end_now(const weir_logger *logger, const char *why)
{
    weir_log(logger, WEIR_LOG_ERROR, "%s: ending now; nothing committed is lost", why);
    _exit(WEIR_EXIT_FAILED);
}

static void await_end(weir_processor *processor, const weir_logger *logger, weir_error *outcome)
{
    int64_t deadline_ms = 0;
    while (!weir_processor_wait(processor, 0, outcome)) {
        int signal_number = weir_signals_take(deadline_ms ? STOPPING_POLL_MS : POLL_MS);
        if (deadline_ms && (signal_number || weir_now_ms() > deadline_ms))
            end_now(logger, signal_number ? "a second signal" : "the stop takes too long");
        if (signal_number) {
            weir_log(logger, WEIR_LOG_INFO, "stopping on %s; a second signal ends at once",
                     signal_number == SIGINT ? "SIGINT" : "SIGTERM");
            deadline_ms = weir_now_ms() + WEIR_STOP_MS;
            weir_processor_stop(processor);
        }
    }
}

static int run_processor(const weir_processor_options *options)
{
    weir_processor *processor = weir_processor_start(options);
    weir_error outcome;
    await_end(processor, options->logger, &outcome);
    bool freed = weir_processor_free(processor);
    int code = WEIR_EXIT_DONE;
    if (outcome.kind == WEIR_ERROR_USAGE) {
        code = weir_complain(&outcome);
    } else if (outcome.kind != WEIR_ERROR_NONE) {
        weir_log(options->logger, WEIR_LOG_ERROR, "%s", outcome.message);
        code = WEIR_EXIT_FAILED;
    }
    if (!freed)
        _exit(code);
    return code;
}

int weir_command_run(const weir_invocation *call)
{
    weir_error err;
    weir_config *config = weir_config_load(call->arguments[0], call->arguments + 1, call->count - 1,
                                           call->apps, &err);
    if (!config)
        return weir_complain(&err);
    config->until_end = weir_option(call, "--until-end");
    weir_signals_hold();
    allow_all_files();
    weir_logger logger = {.file = stderr, .json = config->json_logs};
    weir_cancel cancel;
    weir_cancel_init(&cancel);
    weir_kafka_options kafka = {.job_name = config->name,
                                .producer_settings = config->producer_settings,
                                .producer_setting_count = config->producer_setting_count,
                                .consumer_settings = config->consumer_settings,
                                .consumer_setting_count = config->consumer_setting_count,
                                .logger = &logger,
                                .cancel = &cancel};
    weir_processor_options options = {.config = config,
                                      .cluster = weir_kafka_new(&kafka, &err),
                                      .cancel = &cancel,
                                      .state_dir = config->state_dir,
                                      .serves = true,
                                      .logger = &logger};
    int code = options.cluster ? run_processor(&options) : weir_complain(&err);
    weir_cluster_free(options.cluster);
    weir_cancel_destroy(&cancel);
    weir_config_free(config);
    return code;
}
