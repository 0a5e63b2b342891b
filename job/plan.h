/* What an app declares. It never changes once made. */
#ifndef WEIR_JOB_PLAN_H
#define WEIR_JOB_PLAN_H
#include "base/error.h"

enum {
    /* Of each kind of spec. */
    WEIR_PLAN_LIMIT = 64,
    WEIR_STAGE_LIMIT = 16,
};

struct weir_plan {
    const weir_app *app;
    weir_store_spec stores[WEIR_PLAN_LIMIT];
    size_t store_count;
    weir_shuffle_spec shuffles[WEIR_PLAN_LIMIT];
    size_t shuffle_count;
    weir_output_spec outputs[WEIR_PLAN_LIMIT];
    size_t output_count;
    /* The app's `process` is among them, as the input without a name. */
    weir_input_spec inputs[WEIR_PLAN_LIMIT];
    size_t input_count;
    weir_timer_spec timers[WEIR_PLAN_LIMIT];
    size_t timer_count;
    weir_step_spec steps[WEIR_PLAN_LIMIT];
    size_t step_count;
    weir_metric_spec metrics[WEIR_PLAN_LIMIT];
    size_t metric_count;

    /* One more than the last shuffle's stage. No shuffle here has stage 0. */
    unsigned stage_count;
    /* Some timer goes by the watermark. */
    bool event_time;
    /* If there are timers: the store that weir added to keep them, named "timers". */
    size_t timer_store;
    /* The first wrong declaration. */
    weir_error error;
};

/* Runs the app's `declare`. The caller frees the result with free(). */
weir_plan *weir_plan_new(const weir_app *app, weir_error *err);
#endif
