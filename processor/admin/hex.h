/* Keys travel to an admin server in hexadecimal. */
#ifndef WEIR_PROCESSOR_ADMIN_HEX_H
#define WEIR_PROCESSOR_ADMIN_HEX_H
#include "base/bytes.h"

/* The longest key that fits in a request. */
enum { WEIR_QUERY_KEY_LIMIT = 8192 };

/* The caller frees it. */
static inline char *weir_hex_encode(weir_bytes bytes)
{
    char *text = weir_alloc(2 * bytes.size + 1, 1);
    for (size_t i = 0; i < 2 * bytes.size; i++)
        text[i] = "0123456789abcdef"[((const uint8_t *)bytes.data)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static inline bool weir_hex_decode(const char *text, weir_buffer *bytes)
{
    size_t size = strspn(text, "0123456789abcdefABCDEF");
    for (size_t i = 0; i + 1 < size; i += 2)
        *weir_buffer_extend(bytes, 1) =
            (uint8_t)strtoul((char[]){text[i], text[i + 1], '\0'}, NULL, 16);
    return !text[size] && size % 2 == 0;
}
#endif
