/* The part of the splitter that needs Unicode's tables. */
#ifndef WEIR_APPS_WORDS_UNICODE_H
#define WEIR_APPS_WORDS_UNICODE_H
#include "words.h"

typedef struct {
    weir_splitter *splitter;
    const uint8_t *start;
    const uint8_t *end;
    weir_word_fn *emit;
    void *context;
} weir_split;

static inline bool weir_is_ascii_word(uint8_t byte)
{
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10;
}

/* Emits the words of a run of ASCII letters, ASCII digits and bytes past ASCII, which is as long
 * as it can be. */
bool weir_split_mixed_run(const weir_split *split, const uint8_t *at, const uint8_t *end);
/* Keeps the content. False if memory ran out. */
bool weir_scratch_reserve(weir_scratch *scratch, size_t size);
#endif
