/* What an app declares. It never changes once made. */
#ifndef WEIR_JOB_PLAN_H
#define WEIR_JOB_PLAN_H
#include "base/error.h"

/* Of stores, shuffles and outputs each. */
enum { WEIR_PLAN_LIMIT = 64 };

struct weir_plan {
    const weir_app *app;
    weir_store_spec stores[WEIR_PLAN_LIMIT];
    size_t store_count;
    weir_shuffle_spec shuffles[WEIR_PLAN_LIMIT];
    size_t shuffle_count;
    weir_output_spec outputs[WEIR_PLAN_LIMIT];
    size_t output_count;
    /* The first wrong declaration. */
    weir_error error;
};

/* Runs the app's `declare`. The caller frees the result with free(). */
weir_plan *weir_plan_new(const weir_app *app, weir_error *err);
#endif
