/* Keys, which compare byte by byte as their values do. Each value starts with a tag, and no value
 * is the start of another. A descending field has all its bits inverted. */
#include <math.h>

#include "formats/row/row.h"

enum {
    VERSION = 1,
    /* The tags. END closes an array or a map. An integer's tag is ZERO plus the number of its
     * bytes, or for a negative one ZERO - 1 minus that number. */
    END = 0x00,
    NULL_FIRST = 0x01,
    PRESENT = 0x02,
    ZERO = 0x40,
    NULL_LAST = 0xfe,
    /* In a string, a zero byte is followed by ESCAPED. The string ends with two zero bytes. */
    ESCAPED = 0xff,
    SCALAR_LIMIT = 18,
};

#define SIGN (UINT64_C(1) << 63)

/* ---- Encoding ---- */

static size_t bound_of_list(const weir_type *type, const weir_value *list);

/* The most bytes that a value can take. */
static inline size_t bound(const weir_type *type, const weir_value *value)
{
    weir_storage storage = weir_storage_of(type);
    if (value->null || storage < WEIR_AS_BYTES)
        return SCALAR_LIMIT;
    return SCALAR_LIMIT +
           (storage == WEIR_AS_BYTES ? 2 * value->bytes.size : bound_of_list(type, value));
}

static size_t bound_of_list(const weir_type *type, const weir_value *list)
{
    size_t total = 0;
    for (size_t i = 0; i < weir_list_size(type, list->list.count); i++)
        total += bound(weir_item_type(type, i), &list->list.items[i]);
    return total;
}

/* It may write eight bytes past the tag, whatever it returns. */
static uint8_t *put_integer(uint8_t *to, int64_t number)
{
    uint64_t magnitude = (uint64_t)(number < 0 ? ~number : number);
    int size = magnitude ? 8 - __builtin_clzll(magnitude) / 8 : 0;
    *to++ = (uint8_t)(number < 0 ? ZERO - 1 - size : ZERO + size);
    if (size)
        weir_store_be64(to, (uint64_t)number << (64 - 8 * size));
    return to + size;
}

static uint8_t *put_real(uint8_t *to, double real)
{
    weir_value value = {.real = isnan(real) ? NAN : real + 0.0};
    uint64_t bits = (uint64_t)value.integer;
    *to = PRESENT;
    weir_store_be64(to + 1, bits & SIGN ? ~bits : bits | SIGN);
    return to + 9;
}

static uint8_t *put_bytes(uint8_t *to, weir_bytes bytes)
{
    const uint8_t *from = bytes.data;
    *to++ = PRESENT;
    enum { LONG_SIZE = 8 };
    size_t plain = bytes.size < LONG_SIZE ? 0 : strnlen(bytes.data, bytes.size);
    if (plain)
        to = mempcpy(to, from, plain);
    for (size_t i = plain; i < bytes.size; i++) {
        *to++ = from[i];
        if (!from[i])
            *to++ = ESCAPED;
    }
    *to++ = 0;
    *to++ = 0;
    return to;
}

static uint8_t *put_list(uint8_t *to, const weir_type *type, const weir_value *list);

__attribute__((always_inline)) static inline uint8_t *put_value(uint8_t *to, const weir_type *type,
                                                                const weir_value *value)
{
    if (value->null) {
        *to = NULL_FIRST;
        return to + 1;
    }
    switch (weir_storage_of(type)) {
    case WEIR_AS_INTEGER:
        return put_integer(to, value->integer);
    case WEIR_AS_NANOS:
        return put_integer(put_integer(to, value->integer), value->nanos);
    case WEIR_AS_DECIMAL:
        to = put_integer(to, (int64_t)(value->decimal >> 64));
        weir_store_be64(to, (uint64_t)value->decimal);
        return to + 8;
    case WEIR_AS_REAL:
        return put_real(to, value->real);
    case WEIR_AS_BYTES:
        return put_bytes(to, value->bytes);
    case WEIR_AS_LIST:
        break;
    }
    return put_list(to, type, value);
}

static uint8_t *put_list(uint8_t *to, const weir_type *type, const weir_value *list)
{
    *to++ = PRESENT;
    for (size_t i = 0; i < weir_list_size(type, list->list.count); i++)
        to = put_value(to, weir_item_type(type, i), &list->list.items[i]);
    *to = END;
    return to + 1;
}

weir_bytes weir_key_encode(weir_arena *arena, const weir_type *row, const weir_sort_order *orders,
                           const weir_value *values)
{
    size_t size = 1;
    for (size_t i = 0; i < row->field_count; i++)
        size += bound(row->fields[i].type, &values[i]);
    uint8_t *start = weir_arena_alloc(arena, size);
    uint8_t *to = start;
    *to++ = VERSION;
    for (size_t i = 0; i < row->field_count; i++) {
        uint8_t *field = to;
        to = put_value(to, row->fields[i].type, &values[i]);
        if (orders && values[i].null)
            *field = orders[i].nulls_last ? NULL_LAST : NULL_FIRST;
        else if (orders && orders[i].descending)
            for (; field < to; field++)
                *field = (uint8_t) ~*field;
    }
    return (weir_bytes){start, (size_t)(to - start)};
}

/* ---- Decoding ---- */

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    weir_arena *arena;
    bool failed;
} reader;

static uint8_t get_byte(reader *from)
{
    from->failed |= from->at == from->end;
    return from->failed ? 0 : *from->at++;
}

/* Shifts `size` bytes into `number`. */
static uint64_t get_number(reader *from, uint64_t number, int size)
{
    from->failed |= size > 8;
    while (size-- > 0)
        number = number << 8 | get_byte(from);
    return number;
}

static int64_t get_integer(reader *from, uint8_t tag)
{
    return (int64_t)(tag < ZERO ? get_number(from, UINT64_MAX, ZERO - 1 - tag)
                                : get_number(from, 0, tag - ZERO));
}

static weir_bytes get_bytes(reader *from)
{
    const uint8_t *start = from->at;
    size_t zeros = 0;
    for (;;) {
        const uint8_t *zero = memchr(from->at, 0, (size_t)(from->end - from->at));
        from->at = zero ? zero + 1 : from->end;
        if (get_byte(from) != ESCAPED)
            break;
        zeros++;
    }
    if (from->failed)
        return (weir_bytes){0};
    size_t size = (size_t)(from->at - start) - 2 - zeros;
    if (!zeros)
        return (weir_bytes){start, size};
    uint8_t *copy = weir_arena_alloc(from->arena, size);
    for (size_t i = 0; i < size; i++) {
        copy[i] = *start;
        start += *start ? 1 : 2;
    }
    return (weir_bytes){copy, size};
}

static weir_value get_value(reader *from, const weir_type *type);

static weir_value get_list(reader *from, const weir_type *type)
{
    bool is_row = type->kind == WEIR_TYPE_ROW;
    size_t room = is_row ? type->field_count : 4;
    weir_value *items = weir_values_new(from->arena, room);
    size_t size = 0;
    while (!from->failed && (is_row ? size < room : from->at < from->end && *from->at != END)) {
        if (size == room) {
            room *= 2;
            items = memcpy(weir_values_new(from->arena, room), items, size * sizeof *items);
        }
        items[size] = get_value(from, weir_item_type(type, size));
        size++;
    }
    from->failed |= get_byte(from) != END;
    return (weir_value){.list = {items, type->kind == WEIR_TYPE_MAP ? size / 2 : size}};
}

static weir_value get_value(reader *from, const weir_type *type)
{
    uint8_t tag = get_byte(from);
    weir_value value = {.null = tag == NULL_FIRST};
    if (value.null)
        return value;
    switch (weir_storage_of(type)) {
    case WEIR_AS_INTEGER:
        value.integer = get_integer(from, tag);
        break;
    case WEIR_AS_NANOS:
        value.integer = get_integer(from, tag);
        value.nanos = (int32_t)((uint64_t)get_integer(from, get_byte(from)) % 1000000);
        break;
    case WEIR_AS_DECIMAL: {
        unsigned __int128 high = (uint64_t)get_integer(from, tag);
        value.decimal = (weir_int128)(high << 64 | get_number(from, 0, 8));
        break;
    }
    case WEIR_AS_REAL: {
        uint64_t bits = get_number(from, 0, 8);
        value.integer = (int64_t)(bits & SIGN ? bits ^ SIGN : ~bits);
        break;
    }
    case WEIR_AS_BYTES:
        value.bytes = get_bytes(from);
        break;
    case WEIR_AS_LIST:
        return get_list(from, type);
    }
    return value;
}

bool weir_key_decode(weir_arena *arena, const weir_type *row, weir_bytes bytes, weir_value *values)
{
    const uint8_t *start = bytes.data;
    if (!bytes.size || *start != VERSION)
        return false;
    reader from = {start + 1, start + bytes.size, arena, false};
    for (size_t i = 0; i < row->field_count; i++)
        values[i] = get_value(&from, row->fields[i].type);
    return !from.failed && from.at == from.end;
}
