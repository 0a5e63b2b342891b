/* What a user can do about a job that cannot go on. */
#ifndef WEIR_JOB_REMEDY_H
#define WEIR_JOB_REMEDY_H
#include "base/error.h"

#define WEIR_REMEDY_AFRESH "start the job afresh under another job.id"

/* Sets WEIR_ERROR_GAP, with the remedy after the message (rule 12). Returns false. */
#define weir_gap(err, format, ...) \
    weir_error_set(err, WEIR_ERROR_GAP, format "; to go on, " WEIR_REMEDY_AFRESH, __VA_ARGS__)
#endif
