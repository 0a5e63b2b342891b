#include <stdio.h>

#include "apps/apps.h"
#include "container/budget.h"
#include "tests/support/check.h"

static weir_config *configure(size_t megabytes, const char *more)
{
    static const weir_app *const apps[] = {&weir_app_wordcount, NULL};
    char memory[64];
    snprintf(memory, sizeof memory, "job.container.memory.mb=%zu", megabytes);
    const char *settings[] = {memory, more};
    weir_error err;
    weir_config *config = weir_config_local("wordcount", settings, more ? 2 : 1, apps, &err);
    assert_ok(config, &err);
    return config;
}

static bool plan(size_t megabytes, const char *more, uint32_t tasks, uint32_t cores,
                 weir_budget *budget, weir_error *err)
{
    weir_config *config = configure(megabytes, more);
    bool ok = weir_budget_plan(config, tasks, cores, budget, err);
    weir_config_free(config);
    return ok;
}

static void test_the_shares_stay_within_the_budget_on_any_machine(void **state)
{
    (void)state;
    for (size_t megabytes = 256; megabytes <= 65536; megabytes *= 4) {
        for (uint32_t cores = 1; cores <= 256; cores *= 4) {
            weir_budget b;
            weir_error err;
            assert_ok(plan(megabytes, NULL, 64, cores, &b, &err), &err);
            assert_in_range(b.workers, 1, WEIR_MIN(cores, 64));
            size_t worker = b.consumers * b.consumer_bytes + b.producer_bytes + b.shuffle_bytes +
                            b.backlog_bytes;
            assert_true(b.workers * worker + WEIR_STATE_UPDATERS * b.updater_bytes +
                            b.storage_bytes <
                        megabytes * WEIR_MIB);
        }
    }
}

static void test_a_refusal_names_the_least_that_will_do(void **state)
{
    (void)state;
    static const char workers[] = "job.container.thread.pool.size=4";
    weir_budget budget;
    weir_error err;
    assert_false(plan(32, workers, 100, 2, &budget, &err));
    assert_error(&err, WEIR_ERROR_USAGE, "job.container.memory.mb=32 is too small");
    size_t least = strtoul(strrchr(err.message, ' '), NULL, 10);
    assert_false(plan(least - 1, workers, 100, 2, &budget, &err));
    assert_ok(plan(least, workers, 100, 2, &budget, &err), &err);
    assert_int_equal(budget.workers, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_shares_stay_within_the_budget_on_any_machine),
        cmocka_unit_test(test_a_refusal_names_the_least_that_will_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
