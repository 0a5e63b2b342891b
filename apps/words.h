/* Splits text into words, as docs/apps.md defines them, in linear time.
 * Threads: one at a time for each splitter. */
#ifndef WEIR_APPS_WORDS_H
#define WEIR_APPS_WORDS_H
#include "weir.h"

typedef struct {
    void *data;
    size_t capacity;
} weir_scratch;

/* Memory that is kept from line to line. Starts as zeros. */
typedef struct {
    weir_scratch word;
    weir_scratch points;
    weir_scratch sorted;
} weir_splitter;

/* `word` is valid until this returns. */
typedef void weir_word_fn(void *context, weir_bytes word);

/* Calls `emit` with each word, in order, however long it is. False if memory ran out. */
bool weir_split_words(weir_splitter *splitter, weir_bytes text, weir_word_fn *emit, void *context);
/* Leaves it as new. */
void weir_splitter_free(weir_splitter *splitter);
#endif
