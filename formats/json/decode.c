/* Reads a JSON object into a typed row, in one pass. Members that are not in use are only scanned,
 * and text without escapes is not copied. */
#include <math.h>

#include "formats/hint.h"
#include "formats/json/codec.h"
#include "formats/json/scan.h"
#include "formats/row/decimal.h"
#include "formats/row/double.h"
#include "formats/scalar.h"

/* In the `nanos` of a null field: the object has had no member of its name. */
enum { ABSENT = -1 };

const weir_type weir_json_token = {WEIR_TYPE_VARCHAR, .precision = WEIR_ANY_LENGTH};

typedef struct {
    scanner scan;
    const weir_codec_spec *spec;
    weir_arena *arena;
    /* Set if the JSON is sound but does not fit: what is wrong, and with which column. */
    const char *mismatch;
    const char *column;
} decoder;

static bool read_value(decoder *self, const weir_json_node *node, weir_value *value);

static bool mismatch(decoder *self, const char *what)
{
    self->mismatch = what;
    self->column = NULL;
    return false;
}

static bool in_field(decoder *self, const weir_json_node *field)
{
    if (self->mismatch)
        self->column = weir_arena_format(self->arena, "%s%s%s", (const char *)field->name.data,
                                         self->column ? "." : "", self->column ? self->column : "");
    return false;
}

/* ---- Single values ---- */

/* Text that is not UTF-8 is null. */
static inline bool read_string(decoder *self, weir_bytes *text)
{
    const uint8_t *start = self->scan.at;
    if (!scan_string(&self->scan))
        return false;
    *text = unquote(self->arena, scanned_since(&self->scan, start), self->scan.escaped);
    return true;
}

static bool has_fraction(weir_bytes number)
{
    const char *at = number.data;
    return (*at == '-' || (*at >= '0' && *at <= '9')) &&
           (memchr(at, '.', number.size) || memchr(at, 'e', number.size) ||
            memchr(at, 'E', number.size));
}

/* An object or an array in a text column is its JSON, in the compact form that Flink gives it. */
static weir_bytes compact(weir_arena *arena, weir_bytes json)
{
    scanner scan = {json.data, .end = (const uint8_t *)json.data + json.size};
    weir_builder text = {.arena = arena};
    for (; scan.at < scan.end; skip_blanks(&scan)) {
        const uint8_t *start = scan.at;
        if (!scan_scalar(&scan))
            scan.at = start + 1;
        weir_bytes token = scanned_since(&scan, start);
        double real;
        if (*start == '"') {
            if (!(token = unquote(arena, token, scan.escaped)).data)
                return token;
            weir_json_add_string(&text, token);
        } else if (has_fraction(token) && weir_double_parse(token, false, &real)) {
            weir_builder_add(&text, weir_double_print(arena, real, false));
        } else {
            weir_builder_add(&text, token);
        }
    }
    return weir_built(&text);
}

/* As in Flink, a number in an INT or BIGINT column loses its fraction. */
static bool read_whole_part(const weir_type *type, weir_bytes number, weir_value *value)
{
    double real;
    if ((type->kind != WEIR_TYPE_INT && type->kind != WEIR_TYPE_BIGINT) || !has_fraction(number) ||
        !weir_double_parse(number, false, &real) || fabs(real) >= 0x1p63)
        return false;
    *value = (weir_value){.integer = (int64_t)real};
    return weir_integer_fits(type->kind, value->integer);
}

/* A whole number that was written with a point or an exponent, such as 1.700000041E12. */
static bool read_exact_integer(const weir_type *type, weir_bytes number, weir_value *value)
{
    enum { SCALE = 19 };
    weir_int128 scaled;
    if (!weir_type_is_integer(type) ||
        !weir_decimal_parse(number, WEIR_DECIMAL_DIGITS, SCALE, &scaled))
        return false;
    *value = (weir_value){.integer = (int64_t)(scaled / weir_power_of_ten(SCALE))};
    return value->integer * weir_power_of_ten(SCALE) == scaled &&
           weir_integer_fits(type->kind, value->integer);
}

/* Reads up to eight digits into `*number`, and returns how many there were. It has no branch for
 * each digit, which the CPU would mispredict once in every number. */
static inline int read_digits(const uint8_t *at, int64_t *number)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    bytes ^= UINT64_C(0x3030303030303030);
    uint64_t others =
        (bytes | (bytes + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (!count)
        return 0;
    bytes <<= 8 * (8 - count);
    bytes = (bytes * 10 + (bytes >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    bytes = (bytes * 100 + (bytes >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *number = (uint32_t)(bytes * 10000 + (bytes >> 32));
    return count;
}

/* Reads the usual integer, which has at most 18 digits, without scanning it first. Returns its end,
 * or NULL if there is no such integer. */
static inline const uint8_t *read_short_integer(const uint8_t *start, const uint8_t *end,
                                                int64_t *integer)
{
    const uint8_t *at = start;
    const uint8_t *last = at + WEIR_MIN(end - at - 1, 18);
    int64_t sum = 0;
    if (last - at >= (ptrdiff_t)sizeof(uint64_t))
        at += read_digits(at, &sum);
    for (; at < last && *at >= '0' && *at <= '9'; at++)
        sum = sum * 10 + (*at - '0');
    *integer = sum;
    return at == start || (*at != ',' && *at != '}') || (*start == '0' && at > start + 1) ? NULL
                                                                                          : at;
}

/* Reads a member's value if it is of the usual kinds, and returns its end; else NULL. */
__attribute__((always_inline)) static inline const uint8_t *
read_usual(const uint8_t *at, const uint8_t *end, const weir_json_node *field, weir_value *value)
{
    if (end - at < (ptrdiff_t)sizeof "null")
        return NULL;
    if (*at == '"') {
        const uint8_t *last = field->takes_string ? weir_json_skip_plain(at + 1, end) : end;
        if (last == end || *last != '"')
            return NULL;
        *value = (weir_value){.bytes = {at + 1, (size_t)(last - at - 1)}, .null = !field->used};
        return last + 1;
    }
    if (memcmp(at, "null", strlen("null")) == 0) {
        *value = WEIR_NULL_VALUE;
        return field->used && field->type->not_null ? NULL : at + strlen("null");
    }
    int64_t integer;
    if (!field->takes_integer || !(at = read_short_integer(at, end, &integer)) ||
        (field->used && field->type->kind != WEIR_TYPE_BIGINT &&
         !weir_integer_fits(field->type->kind, integer)))
        return NULL;
    *value = (weir_value){.integer = integer, .null = !field->used};
    return at;
}

static bool read_scalar(decoder *self, const weir_type *type, weir_value *value)
{
    scanner *scan = &self->scan;
    const uint8_t *start = scan->at;
    uint8_t first = peek(scan);
    weir_bytes text;
    if (first == '"' ? !read_string(self, &text) : !scan_value(scan))
        return false;
    if ((first == '{' || first == '[') && type != &weir_json_token)
        text = compact(self->arena, scanned_since(scan, start));
    else if (first != '"')
        text = scanned_since(scan, start);
    if (!text.data)
        return mismatch(self, "is not valid UTF-8");
    *value = (weir_value){.bytes = text, .nanos = first == '"'};
    if (type == &weir_json_token)
        return true;
    value->nanos = 0;
    return weir_type_is_text(type) ||
           weir_scalar_parse(self->spec, self->arena, type, text, value) ||
           (first != '"' &&
            (self->spec->json.exact_integers ? read_exact_integer : read_whole_part)(type, text,
                                                                                     value)) ||
           mismatch(self, weir_scalar_mismatch(self->spec, self->arena, type));
}

/* ---- Rows ---- */

static int compare_name(const void *name, const void *field)
{
    return weir_bytes_compare(*(const weir_bytes *)name,
                              (*(const weir_json_node *const *)field)->name);
}

static inline bool has_label(const uint8_t *at, const uint8_t *end, const weir_json_node *field)
{
    size_t size = field->label.size;
    if (end - at < WEIR_JSON_SHORT_LABEL || size > WEIR_JSON_SHORT_LABEL)
        return (size_t)(end - at) >= size && memcmp(at, field->label.data, size) == 0;
    uint64_t words[WEIR_JSON_LABEL_WORDS];
    memcpy(words, at, sizeof words);
    return !(((words[0] & field->label_masks[0]) ^ field->label_words[0]) |
             ((words[1] & field->label_masks[1]) ^ field->label_words[1]));
}

/* Reads a member's name and its colon. `field` holds the likely field, and then the right one, or
 * NULL if the row has none of that name. */
static bool find_field(decoder *self, const weir_json_node *row, const weir_json_node **field)
{
    scanner *scan = &self->scan;
    size_t count = row->type->field_count;
    const weir_json_node *likely = *field;
    skip_blanks(scan);
    if (likely < row->children + count && has_label(scan->at, scan->end, likely)) {
        scan->at += likely->label.size;
        return true;
    }
    weir_bytes name;
    if (!read_string(self, &name))
        return false;
    const weir_json_node *const *found = (const weir_json_node *const *)bsearch(
        &name, (const void *)row->sorted, count, sizeof(void *), compare_name);
    *field = found && name.data ? *found : NULL;
    return take_mark(scan, ':');
}

/* Reads a member's value that read_usual has not taken. */
static bool read_unusual(decoder *self, const weir_json_node *field, weir_value *value)
{
    scanner *scan = &self->scan;
    skip_blanks(scan);
    if (field->used)
        return read_value(self, field, value) || in_field(self, field);
    *value = WEIR_NULL_VALUE;
    return scan_value(scan);
}

static bool read_field(decoder *self, const weir_json_node *field, weir_value *value)
{
    const uint8_t *end = read_usual(self->scan.at, self->scan.end, field, value);
    if (end)
        self->scan.at = end;
    return end || read_unusual(self, field, value);
}

/* Reads members until the closing brace. The first is likely to be `next`. */
static bool read_members(decoder *self, const weir_json_node *row, const weir_json_node *next,
                         weir_value *values)
{
    scanner *scan = &self->scan;
    do {
        const weir_json_node *field = next;
        if (!find_field(self, row, &field))
            return false;
        skip_blanks(scan);
        if (field ? !read_field(self, field, &values[field - row->children]) : !scan_value(scan))
            return false;
        next = field ? field + 1 : next;
    } while (take_mark(scan, ','));
    return take(scan, '}');
}

/* Reads the rest of a row in any order, after its first `done` fields. */
static bool read_rest(decoder *self, const weir_json_node *row, size_t done, weir_value *values)
{
    size_t count = row->type->field_count;
    for (size_t i = done; i < count; i++)
        values[i] = (weir_value){.null = true, .nanos = ABSENT};
    if (!take_mark(&self->scan, '}') && ((done && !take(&self->scan, ',')) ||
                                         !read_members(self, row, row->children + done, values)))
        return false;
    for (size_t i = done; i < count; i++) {
        if (values[i].nanos != ABSENT)
            continue;
        values[i].nanos = 0;
        const weir_json_node *field = &row->children[i];
        if (self->spec->json.needs_all_fields || (field->used && field->type->not_null))
            return mismatch(self, "is missing") || in_field(self, field);
    }
    return true;
}

/* The opening brace has been taken, as in the next function. Most writers give the members in the
 * row's order and without blanks, so that is tried first. */
static bool read_row(decoder *self, const weir_json_node *row, weir_value *value)
{
    scanner *scan = &self->scan;
    size_t count = row->type->field_count;
    weir_value *values = weir_values_new(self->arena, count);
    *value = (weir_value){.list = {values, count}};
    size_t done = 0;
    /* A copy of the position can stay in a register. It is at the brace or comma before a label. */
    const uint8_t *at = scan->at - 1;
    const uint8_t *const end = scan->end;
    for (const weir_json_node *field = row->children; done < count && has_label(at + 1, end, field);
         field++) {
        const uint8_t *start = at + 1 + field->label.size;
        at = read_usual(start, end, field, &values[done]);
        if (!at) {
            scan->at = start;
            if (!read_unusual(self, field, &values[done]))
                return false;
            at = scan->at;
        }
        done++;
        if (at == end || *at != ',')
            break;
    }
    scan->at = at + !done;
    return (done == count && take(scan, '}')) || read_rest(self, row, done, values);
}

/* ---- Arrays and maps ---- */

static bool read_key(decoder *self, weir_value *key)
{
    *key = (weir_value){0};
    skip_blanks(&self->scan);
    return read_string(self, &key->bytes) && take_mark(&self->scan, ':') &&
           (key->bytes.data || mismatch(self, "has a key that is not valid UTF-8"));
}

static bool read_list(decoder *self, const weir_json_node *node, weir_value *value)
{
    bool is_map = node->type->key;
    uint8_t closer = is_map ? '}' : ']';
    weir_builder items = {.arena = self->arena};
    size_t count = 0;
    while (!take_mark(&self->scan, closer)) {
        weir_value *item = (weir_value *)weir_builder_extend(&items, (1U + is_map) * sizeof *item);
        if ((count++ && !take(&self->scan, ',')) || (is_map && !read_key(self, item++)))
            return false;
        skip_blanks(&self->scan);
        const uint8_t *end = read_usual(self->scan.at, self->scan.end, node->children, item);
        if (end)
            self->scan.at = end;
        else if (!read_value(self, node->children, item))
            return false;
    }
    weir_value *all = count ? (weir_value *)items.data : value;
    if (is_map)
        count = weir_map_drop_repeats(self->arena, node->type, all, count);
    *value = (weir_value){.list = {all, count}};
    return true;
}

/* ---- Any value ---- */

static inline bool read_present(decoder *self, const weir_json_node *node, weir_value *value)
{
    weir_type_kind kind = node->type->kind;
    if (kind < WEIR_TYPE_ARRAY)
        return read_scalar(self, node->type, value);
    if (!take(&self->scan, kind == WEIR_TYPE_ARRAY ? '[' : '{'))
        return scan_value(&self->scan) &&
               mismatch(self, kind == WEIR_TYPE_ARRAY ? "is not an array" : "is not an object");
    return kind == WEIR_TYPE_ROW ? read_row(self, node, value) : read_list(self, node, value);
}

static bool read_value(decoder *self, const weir_json_node *node, weir_value *value)
{
    const uint8_t *start = self->scan.at;
    if (peek(&self->scan) != 'n') {
        if (read_present(self, node, value))
            return true;
        if (!self->mismatch || !self->spec->lenient || node->type->not_null)
            return false;
        self->mismatch = NULL;
        self->scan.at = start;
    }
    *value = WEIR_NULL_VALUE;
    return scan_value(&self->scan) &&
           (!node->type->not_null || mismatch(self, "is null, but is declared NOT NULL"));
}

bool weir_json_decode(const weir_codec *codec, weir_codec_call *call, weir_bytes message,
                      weir_change *change)
{
    const weir_json_codec *json = (const weir_json_codec *)codec;
    *change = (weir_change){0};
    if (!message.data)
        return true;
    const uint8_t *start = message.data;
    decoder self = {{.at = start, .end = start + message.size}, &json->spec, .arena = call->arena};
    weir_value row;
    if ((take_mark(&self.scan, '{') || open_after_prefix(&self.scan, start)) &&
        read_row(&self, &json->root, &row)) {
        skip_blanks(&self.scan);
        change->added = row.list.items;
        if (self.scan.at == self.scan.end)
            return true;
    }
    if (self.mismatch)
        return weir_codec_fail(call, "column `%s` %s", self.column, self.mismatch);
    weir_codec_fail(call, "%s", describe_failure(call->arena, message, &self.scan));
    if (message.size)
        weir_codec_add_hint(call, "json", message);
    return false;
}
