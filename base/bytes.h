/* Comparing bytes, and a buffer that grows. */
#ifndef WEIR_BASE_BYTES_H
#define WEIR_BASE_BYTES_H
#include "base/memory.h"
#include "weir.h"

/* Both functions treat null as empty. */
static inline bool weir_bytes_equal(weir_bytes a, weir_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* The same as weir_bytes_equal, for a table's keys. Most are short, and need no call. */
static inline bool weir_keys_equal(weir_bytes a, weir_bytes b)
{
    if (a.size != b.size || a.size < 4 || a.size > 16)
        return weir_bytes_equal(a, b);
    const char *one = a.data;
    const char *other = b.data;
    if (a.size < 8)
        return !memcmp(one, other, 4) && !memcmp(one + a.size - 4, other + a.size - 4, 4);
    return !memcmp(one, other, 8) && !memcmp(one + a.size - 8, other + a.size - 8, 8);
}

static inline int weir_bytes_compare(weir_bytes a, weir_bytes b)
{
    size_t shared = WEIR_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool weir_starts_with(weir_bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* A buffer that grows. It starts as zeros. Set `size` to 0 to reuse its memory. */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} weir_buffer;

/* Adds `size` bytes at the end, for the caller to fill. */
static inline uint8_t *weir_buffer_extend(weir_buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size)
        buffer->data = weir_reserve(buffer->data, &buffer->capacity, buffer->size + size, 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void weir_buffer_append(weir_buffer *buffer, weir_bytes bytes)
{
    uint8_t *end = weir_buffer_extend(buffer, bytes.size);
    if (bytes.size)
        memcpy(end, bytes.data, bytes.size);
}

/* Replaces the contents with bytes that lie elsewhere. */
static inline void weir_buffer_set(weir_buffer *buffer, weir_bytes bytes)
{
    buffer->size = 0;
    weir_buffer_append(buffer, bytes);
}

/* Returns the content, which is empty rather than null for an unused buffer. */
static inline weir_bytes weir_buffer_bytes(const weir_buffer *buffer)
{
    return buffer->data ? (weir_bytes){buffer->data, buffer->size} : (weir_bytes){"", 0};
}

/* Returns the content as a C string. The zero that it writes does not count in `size`. */
static inline char *weir_buffer_text(weir_buffer *buffer)
{
    *weir_buffer_extend(buffer, 1) = '\0';
    buffer->size--;
    return (char *)buffer->data;
}

/* Appends an item to a list such as "a, b, c". */
static inline void weir_buffer_append_item(weir_buffer *list, const char *item)
{
    weir_buffer_append(list, weir_text(list->size ? ", " : ""));
    weir_buffer_append(list, weir_text(item));
}

static inline void weir_buffer_free(weir_buffer *buffer)
{
    free(buffer->data);
    *buffer = (weir_buffer){0};
}
#endif
