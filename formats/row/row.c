/* The binary row. A list is a bitmap of its nulls, and then its other items. */
#include "formats/row/row.h"

#include <endian.h>

enum { VERSION = 1, VARINT_LIMIT = 10, SCALAR_LIMIT = 20 };

#define HIGH_BITS UINT64_C(0x8080808080808080)

typedef unsigned __int128 uint128;

/* ---- Encoding ---- */

/* The most bytes that the items can take. */
static size_t bound(const weir_type *type, const weir_value *items, size_t size)
{
    size_t total = size * (SCALAR_LIMIT + 1);
    for (size_t i = 0; i < size; i++) {
        const weir_type *item = weir_item_type(type, i);
        if (item->kind < WEIR_TYPE_CHAR || items[i].null)
            continue;
        if (item->kind <= WEIR_TYPE_VARBINARY)
            total += items[i].bytes.size;
        else if (item->kind >= WEIR_TYPE_ARRAY)
            total += bound(item, items[i].list.items, weir_list_size(item, items[i].list.count));
    }
    return total;
}

static uint8_t *put_varint(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

/* Numbers near zero become small ones: 0, -1, 1 become 0, 1, 2. */
static uint64_t zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static uint8_t *put_list(uint8_t *to, const weir_type *type, const weir_value *items, size_t size);

static inline uint8_t *put_value(uint8_t *to, const weir_type *type, const weir_value *value)
{
    switch (weir_storage_of(type)) {
    case WEIR_AS_INTEGER:
        return put_varint(to, zigzag(value->integer));
    case WEIR_AS_NANOS:
        return put_varint(put_varint(to, zigzag(value->integer)), (uint64_t)value->nanos);
    case WEIR_AS_DECIMAL: {
        uint128 number = (uint128)value->decimal << 1 ^ (uint128)(value->decimal >> 127);
        return put_varint(put_varint(to, (uint64_t)number), (uint64_t)(number >> 64));
    }
    case WEIR_AS_REAL:
        weir_store_be64(to, (uint64_t)value->integer);
        return to + 8;
    case WEIR_AS_BYTES:
        to = put_varint(to, value->bytes.size);
        if (value->bytes.size)
            memcpy(to, value->bytes.data, value->bytes.size);
        return to + value->bytes.size;
    case WEIR_AS_LIST:
        break;
    }
    if (type->kind != WEIR_TYPE_ROW)
        to = put_varint(to, value->list.count);
    return put_list(to, type, value->list.items, weir_list_size(type, value->list.count));
}

static uint8_t *put_list(uint8_t *to, const weir_type *type, const weir_value *items, size_t size)
{
    uint8_t *nulls = to;
    to += (size + 7) / 8;
    for (size_t i = 0; i < size; i++) {
        if (i % 8 == 0)
            nulls[i / 8] = 0;
        if (items[i].null)
            nulls[i / 8] |= (uint8_t)(1U << i % 8);
        else
            to = put_value(to, weir_item_type(type, i), &items[i]);
    }
    return to;
}

weir_bytes weir_row_encode(weir_arena *arena, const weir_type *row, const weir_value *values)
{
    static const uint8_t empty = VERSION;
    if (!row->field_count)
        return (weir_bytes){&empty, 1};
    uint8_t *start = weir_arena_alloc(arena, 1 + bound(row, values, row->field_count));
    *start = VERSION;
    uint8_t *end = put_list(start + 1, row, values, row->field_count);
    return (weir_bytes){start, (size_t)(end - start)};
}

/* ---- Decoding ---- */

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    weir_arena *arena;
    bool failed;
} reader;

/* Drops the high bit of each byte, and closes the gaps. */
static inline uint64_t pack_septets(uint64_t bytes)
{
    bytes = (bytes & UINT64_C(0x007F007F007F007F)) | (bytes & UINT64_C(0x7F007F007F007F00)) >> 1;
    bytes = (bytes & UINT64_C(0x00003FFF00003FFF)) | (bytes & UINT64_C(0x3FFF00003FFF0000)) >> 2;
    return (bytes & UINT64_C(0x000000000FFFFFFF)) | (bytes & UINT64_C(0x0FFFFFFF00000000)) >> 4;
}

__attribute__((always_inline)) static inline uint64_t get_varint(reader *from)
{
    if (from->at < from->end && *from->at < 0x80)
        return *from->at++;
    uint64_t number = 0;
    /* Up to eight bytes at once, without a branch for each. */
    if (from->end - from->at >= (ptrdiff_t)sizeof number) {
        uint64_t bytes;
        memcpy(&bytes, from->at, sizeof bytes);
        uint64_t ends = ~le64toh(bytes) & HIGH_BITS;
        if (ends) {
            from->at += __builtin_ctzll(ends) / 8 + 1;
            return pack_septets(le64toh(bytes) & (ends ^ (ends - 1)));
        }
    }
    for (unsigned shift = 0; shift < 7 * VARINT_LIMIT && from->at < from->end; shift += 7) {
        uint8_t byte = *from->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    from->failed = true;
    return 0;
}

static inline int64_t get_signed(reader *from)
{
    uint64_t number = get_varint(from);
    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* Null if there are not that many. */
static inline weir_bytes get_bytes(reader *from, uint64_t size)
{
    if (size > (size_t)(from->end - from->at)) {
        from->failed = true;
        return (weir_bytes){0};
    }
    from->at += size;
    return (weir_bytes){from->at - size, size};
}

static void get_list(reader *from, const weir_type *type, weir_value *items, size_t size);

/* The reader is passed by value, so that the caller's can stay in registers. */
static reader get_nested(reader from, const weir_type *type, weir_value *value)
{
    uint64_t count = type->kind == WEIR_TYPE_ROW ? type->field_count : get_varint(&from);
    /* Each item takes a bit at least. */
    from.failed |= count / 8 > (size_t)(from.end - from.at);
    if (from.failed)
        return from;
    weir_value *items = weir_values_new(from.arena, weir_list_size(type, count));
    get_list(&from, type, items, weir_list_size(type, count));
    value->list.items = items;
    value->list.count = count;
    return from;
}

__attribute__((always_inline)) static inline void get_value(reader *from, const weir_type *type,
                                                            weir_value *value)
{
    switch (weir_storage_of(type)) {
    case WEIR_AS_INTEGER:
        value->integer = get_signed(from);
        break;
    case WEIR_AS_NANOS:
        value->integer = get_signed(from);
        value->nanos = (int32_t)(get_varint(from) % 1000000);
        break;
    case WEIR_AS_DECIMAL: {
        uint128 number = get_varint(from);
        number |= (uint128)get_varint(from) << 64;
        value->decimal = (weir_int128)(number >> 1 ^ -(number & 1));
        break;
    }
    case WEIR_AS_REAL: {
        weir_bytes bits = get_bytes(from, 8);
        value->integer = bits.data ? (int64_t)weir_load_be64(bits.data) : 0;
        break;
    }
    case WEIR_AS_BYTES:
        value->bytes = get_bytes(from, get_varint(from));
        break;
    case WEIR_AS_LIST:
        *from = get_nested(*from, type, value);
        break;
    }
}

static void get_list(reader *from, const weir_type *type, weir_value *items, size_t size)
{
    reader own = {from->at, from->end, from->arena, from->failed};
    const uint8_t *bitmap = get_bytes(&own, (size + 7) / 8).data;
    const weir_type list = *type;
    unsigned nulls = 0;
    for (size_t i = 0; i < size && !own.failed; i++, nulls >>= 1) {
        if (i % 8 == 0)
            nulls = *bitmap++;
        items[i] = (weir_value){.null = nulls & 1};
        if (!(nulls & 1))
            get_value(&own, weir_item_type(&list, i), &items[i]);
    }
    from->at = own.at;
    from->failed = own.failed;
}

bool weir_row_decode(weir_arena *arena, const weir_type *row, weir_bytes bytes, weir_value *values)
{
    const uint8_t *start = bytes.data;
    if (!bytes.size || *start != VERSION)
        return false;
    reader from = {start + 1, start + bytes.size, arena, false};
    get_list(&from, row, values, row->field_count);
    return !from.failed && from.at == from.end;
}
