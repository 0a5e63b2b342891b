#include "job/plan.h"

#include "base/memory.h"

enum { NAME_LIMIT = 64, COMBINED_VALUE_LIMIT = 64 * 1024 };

static bool is_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    size_t size = strlen(name);
    return size > 0 && size <= NAME_LIMIT && strspn(name, allowed) == size;
}

/* `specs` holds `count` specs of `size` bytes, each of which begins with its name. */
static bool may_add(weir_plan *plan, const char *what, const char *name, const void *specs,
                    size_t count, size_t size)
{
    weir_error *err = &plan->error;
    if (err->kind != WEIR_ERROR_NONE)
        return false;
    if (!name || !is_name(name))
        return weir_error_set(err, WEIR_ERROR_USAGE,
                              "name the %s \"%s\" with 1 to %d letters, digits, - or _", what,
                              name ? name : "", NAME_LIMIT);
    if (count == WEIR_PLAN_LIMIT)
        return weir_error_set(err, WEIR_ERROR_USAGE, "%s %s is over the limit of %d", what, name,
                              WEIR_PLAN_LIMIT);
    for (size_t i = 0; i < count; i++) {
        const char *const *other = (const void *)((const char *)specs + i * size);
        if (strcmp(*other, name) == 0)
            return weir_error_set(err, WEIR_ERROR_USAGE, "%s %s is declared twice", what, name);
    }
    return true;
}

void weir_declare_store(weir_plan *plan, const weir_store_spec *spec)
{
    if (may_add(plan, "store", spec->name, plan->stores, plan->store_count, sizeof *spec))
        plan->stores[plan->store_count++] = *spec;
}

void weir_declare_shuffle(weir_plan *plan, const weir_shuffle_spec *spec)
{
    if (!may_add(plan, "shuffle", spec->name, plan->shuffles, plan->shuffle_count, sizeof *spec))
        return;
    if (!spec->receive)
        weir_error_set(&plan->error, WEIR_ERROR_USAGE, "give shuffle %s a `receive` function",
                       spec->name);
    else if (spec->combine && (spec->value_size == 0 || spec->value_size > COMBINED_VALUE_LIMIT))
        weir_error_set(&plan->error, WEIR_ERROR_USAGE,
                       "shuffle %s combines, so give it a `value_size` of 1 to %d", spec->name,
                       COMBINED_VALUE_LIMIT);
    else
        plan->shuffles[plan->shuffle_count++] = *spec;
}

void weir_declare_output(weir_plan *plan, const weir_output_spec *spec)
{
    if (may_add(plan, "output", spec->name, plan->outputs, plan->output_count, sizeof *spec))
        plan->outputs[plan->output_count++] = *spec;
}

weir_plan *weir_plan_new(const weir_app *app, weir_error *err)
{
    weir_plan *plan = weir_alloc(1, sizeof *plan);
    plan->app = app;
    if (!app->process)
        weir_error_set(&plan->error, WEIR_ERROR_USAGE, "give it a `process` function");
    else if (app->declare)
        app->declare(plan);
    if (plan->error.kind == WEIR_ERROR_NONE)
        return plan;
    *err = plan->error;
    weir_error_wrap(err, "app %s", app->name);
    free(plan);
    return NULL;
}
