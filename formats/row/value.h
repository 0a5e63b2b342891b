/* A value in memory. It does not know its type: formats/row/type.h says which member each type
 * uses. It owns nothing, and points into a record or an arena. */
#ifndef WEIR_FORMATS_ROW_VALUE_H
#define WEIR_FORMATS_ROW_VALUE_H
#include "formats/row/type.h"

/* Aligned as an arena aligns. */
typedef __int128 weir_int128 __attribute__((aligned(8)));

typedef struct weir_value {
    union {
        int64_t integer;
        double real;
        weir_int128 decimal;
        weir_bytes bytes;
        struct {
            const struct weir_value *items;
            size_t count;
        } list;
    };
    /* Of a timestamp: the nanoseconds after its millisecond, from 0 to 999,999. */
    int32_t nanos;
    /* If this is set, the other members mean nothing. */
    bool null;
} weir_value;

#define WEIR_NULL_VALUE ((weir_value){.null = true})

/* Room for `count` values, which is not zeroed. */
static inline weir_value *weir_values_new(weir_arena *arena, size_t count)
{
    return weir_arena_alloc(arena, count * sizeof(weir_value));
}

/* Which members hold the values of a type. WEIR_AS_NANOS means `integer` and `nanos`. */
typedef enum {
    WEIR_AS_INTEGER,
    WEIR_AS_NANOS,
    WEIR_AS_DECIMAL,
    WEIR_AS_REAL,
    WEIR_AS_BYTES,
    WEIR_AS_LIST,
} weir_storage;

static inline weir_storage weir_storage_of(const weir_type *type)
{
    static const uint8_t storage[] = {
        [WEIR_TYPE_DECIMAL] = WEIR_AS_DECIMAL, [WEIR_TYPE_FLOAT] = WEIR_AS_REAL,
        [WEIR_TYPE_DOUBLE] = WEIR_AS_REAL,     [WEIR_TYPE_CHAR] = WEIR_AS_BYTES,
        [WEIR_TYPE_VARCHAR] = WEIR_AS_BYTES,   [WEIR_TYPE_BINARY] = WEIR_AS_BYTES,
        [WEIR_TYPE_VARBINARY] = WEIR_AS_BYTES, [WEIR_TYPE_ARRAY] = WEIR_AS_LIST,
        [WEIR_TYPE_MAP] = WEIR_AS_LIST,        [WEIR_TYPE_ROW] = WEIR_AS_LIST,
    };
    if (weir_type_is_timestamp(type) && type->precision > 3)
        return WEIR_AS_NANOS;
    return (weir_storage)storage[type->kind];
}

/* How many items a list with that `count` has, and the type of one of them. */
static inline size_t weir_list_size(const weir_type *type, size_t count)
{
    return type->kind == WEIR_TYPE_MAP ? 2 * count : count;
}

static inline const weir_type *weir_item_type(const weir_type *type, size_t index)
{
    if (type->kind == WEIR_TYPE_ROW)
        return type->fields[index].type;
    return type->key && index % 2 == 0 ? type->key : type->element;
}

/* Returns a number below, at or above 0. NULL comes first, and equals NULL. NaN comes last, and
 * equals NaN. Strings go by their bytes, and lists item by item. */
int weir_value_compare(const weir_type *type, const weir_value *one, const weir_value *other);
/* Keeps only the last entry of each key of a map, and returns how many are left. */
size_t weir_map_drop_repeats(weir_arena *arena, const weir_type *map, weir_value *entries,
                             size_t count);
#endif
