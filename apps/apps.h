/* The apps that are built into the weir binary. docs/apps.md describes them. */
#ifndef WEIR_APPS_APPS_H
#define WEIR_APPS_APPS_H
#include "weir.h"

extern const weir_app weir_app_copy;
extern const weir_app weir_app_count;
extern const weir_app weir_app_wordcount;
extern const weir_app weir_app_wordcount_operators;
extern const weir_app weir_app_pageviews;
extern const weir_app weir_app_sessions;
extern const weir_app weir_app_orders;
extern const weir_app weir_app_enrich;
extern const weir_app weir_app_dedupe;
#endif
