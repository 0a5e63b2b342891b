#include "words_unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    /* The longest canonical decomposition of a code point, and the longest UTF-8 of one. */
    DECOMPOSED_LIMIT = 4,
    ENCODED_LIMIT = 4,
    /* No code point below this composes with the one before it, or is changed by NFC. */
    FIRST_MARK = 0x300,
    COMBINING_CLASSES = 256,
};

#define NFC_OPTIONS (UTF8PROC_STABLE | UTF8PROC_COMPOSE)

bool weir_scratch_reserve(weir_scratch *scratch, size_t size)
{
    if (size <= scratch->capacity)
        return true;
    size_t capacity = size > 2 * scratch->capacity ? size : 2 * scratch->capacity;
    void *data = realloc(scratch->data, capacity);
    if (data)
        *scratch = (weir_scratch){data, capacity};
    return data != NULL;
}

static bool is_word_point(int32_t point)
{
    if (point < 0x80)
        return point >= 0 && weir_is_ascii_word((uint8_t)point);
    utf8proc_category_t category = utf8proc_category(point);
    /* Lu, Ll, Lt, Lm, Lo, Mn, Mc, Me and Nd. */
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

static int32_t lowered(int32_t point)
{
    if (point >= 0x80)
        return utf8proc_tolower(point);
    return point >= 'A' && point <= 'Z' ? point | 0x20 : point;
}

static size_t combining_class(int32_t point)
{
    return point < FIRST_MARK ? 0 : (size_t)utf8proc_get_property(point)->combining_class;
}

/* Steps over one code point, or over one byte of invalid UTF-8, for which it gives -1. */
static int32_t next_point(const uint8_t **at, const uint8_t *end)
{
    int32_t point = **at;
    utf8proc_ssize_t size = point < 0x80 ? 1 : utf8proc_iterate(*at, end - *at, &point);
    *at += size > 0 ? size : 1;
    return size > 0 ? point : -1;
}

/* A stable counting sort. utf8proc's own ordering takes quadratic time. */
static bool sort_marks(weir_splitter *splitter, int32_t *marks, size_t count)
{
    if (!weir_scratch_reserve(&splitter->sorted, count * sizeof *marks))
        return false;
    int32_t *sorted = splitter->sorted.data;
    size_t places[COMBINING_CLASSES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[combining_class(marks[i]) + 1]++;
    for (size_t i = 1; i < COMBINING_CLASSES; i++)
        places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        sorted[places[combining_class(marks[i])]++] = marks[i];
    memcpy(marks, sorted, count * sizeof *marks);
    return true;
}

static bool order_marks(weir_splitter *splitter, int32_t *points, size_t count)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        bool ordered = true;
        size_t last = 0;
        for (end = start; end < count; end++) {
            size_t next = combining_class(points[end]);
            if (next == 0)
                break;
            ordered &= last <= next;
            last = next;
        }
        if (!ordered && !sort_marks(splitter, points + start, end - start))
            return false;
    }
    return true;
}

/* Puts the NFC of the text in `splitter->points`, with a blank for each invalid byte. */
static bool normalise(weir_splitter *splitter, const uint8_t *at, const uint8_t *end, size_t *count)
{
    int32_t *points = NULL;
    *count = 0;
    while (at < end) {
        if (!weir_scratch_reserve(&splitter->points, (*count + DECOMPOSED_LIMIT) * sizeof *points))
            return false;
        points = splitter->points.data;
        int32_t point = next_point(&at, end);
        if (point < 0x80)
            points[(*count)++] = point < 0 ? ' ' : point;
        else
            *count += (size_t)utf8proc_decompose_char(point, points + *count, DECOMPOSED_LIMIT,
                                                      NFC_OPTIONS, NULL);
    }
    if (!order_marks(splitter, points, *count))
        return false;
    *count = (size_t)utf8proc_normalize_utf32(points, (utf8proc_ssize_t)*count, NFC_OPTIONS);
    return true;
}

static void end_word(const weir_split *split, size_t *size)
{
    if (*size)
        split->emit(split->context, (weir_bytes){split->splitter->word.data, *size});
    *size = 0;
}

/* Adds a code point of normalised text to the word of `size` bytes so far, or ends that word. */
static bool take_point(const weir_split *split, int32_t point, size_t *size)
{
    weir_scratch *word = &split->splitter->word;
    if (!is_word_point(point)) {
        end_word(split, size);
        return true;
    }
    if (!weir_scratch_reserve(word, *size + ENCODED_LIMIT))
        return false;
    *size += (size_t)utf8proc_encode_char(lowered(point), (uint8_t *)word->data + *size);
    return true;
}

bool weir_split_mixed_run(const weir_split *split, const uint8_t *at, const uint8_t *end)
{
    /* The separator before the run may take a mark from it: = and U+0338 make U+2260. */
    if (at > split->start)
        at--;
    size_t count;
    size_t size = 0;
    if (!normalise(split->splitter, at, end, &count))
        return false;
    const int32_t *points = split->splitter->points.data;
    for (size_t i = 0; i < count; i++)
        if (!take_point(split, points[i], &size))
            return false;
    end_word(split, &size);
    return true;
}
