#include "job/remedy.h"

#include <stdarg.h>
#include <stdio.h>

/* The store that has this changelog; else NULL. Timers are lost only with those who set them. */
static const char *droppable_store(const weir_config *config, const char *topic)
{
    for (size_t i = 0; i < config->plan->store_count; i++)
        if (i != config->plan->timer_store && strcmp(config->stores[i].changelog, topic) == 0)
            return config->plan->stores[i].name;
    return NULL;
}

bool weir_gap_in(const weir_config *config, const char *topic, int32_t partition, weir_error *err,
                 const char *format, ...)
{
    char cause[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *store = droppable_store(config, topic);
    if (store)
        return weir_error_set(err, WEIR_ERROR_GAP,
                              "%s; to go on with store %s empty, " WEIR_REMEDY_DROP, cause, store,
                              config->call, store);
    if (!weir_config_input(config, weir_text(topic)))
        return weir_error_set(
            err, WEIR_ERROR_GAP,
            "%s; to go on, forget the job's state and offsets with `weir reset %s`", cause,
            config->call);
    if (partition == WEIR_WHOLE_TOPIC)
        return weir_error_set(err, WEIR_ERROR_GAP,
                              "%s; to go on, read it anew with " WEIR_REMEDY_OLDEST, cause,
                              config->call, topic);
    return weir_error_set(err, WEIR_ERROR_GAP,
                          "%s; to go on without them, run `weir startpoint %s --topic %s "
                          "--partition %d --oldest`",
                          cause, config->call, topic, partition);
}
