/* Functions on text. Positions and lengths count characters, and positions start at 1. */
#include <utf8proc.h>

#include "formats/row/double.h"
#include "sql/expr/function.h"

/* The offset of `part` in `text`, from the offset `from` on; SIZE_MAX if it is not there. */
static size_t find(weir_bytes text, weir_bytes part, size_t from)
{
    const char *found = from > text.size ? NULL
                                         : memmem((const char *)text.data + from, text.size - from,
                                                  part.data, part.size);
    return found ? (size_t)(found - (const char *)text.data) : SIZE_MAX;
}

static weir_bytes characters(weir_bytes text, int64_t skipped, int64_t count)
{
    weir_bytes rest = weir_slice(text, weir_skip_characters(text, skipped), text.size);
    return weir_slice(rest, 0, weir_skip_characters(rest, count));
}

/* ---- Measuring and searching ---- */

static weir_value length(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call, (void)eval;
    return weir_integer_value(weir_count_characters(args[0].bytes));
}

/* The variant says which argument is the part. */
static weir_value position(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    weir_bytes part = args[weir_variant_of(call)].bytes;
    weir_bytes text = args[!weir_variant_of(call)].bytes;
    int64_t from = call->arg_count == 3 ? WEIR_MAX(args[2].integer, 1) : 1;
    size_t found = part.size ? find(text, part, weir_skip_characters(text, from - 1)) : 0;
    return weir_integer_value(
        found == SIZE_MAX ? 0 : weir_count_characters(weir_slice(text, 0, found)) + 1);
}

static weir_value has_at_end(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    weir_bytes text = args[0].bytes;
    weir_bytes part = args[1].bytes;
    size_t from = weir_variant_of(call) ? text.size - part.size : 0;
    return weir_integer_value(part.size <= text.size &&
                              weir_bytes_equal(weir_slice(text, from, from + part.size), part));
}

/* Whether there are characters, and each is a letter or, with the variant set, a digit. */
static weir_value is_all(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    bool all = !args[0].null && args[0].bytes.size;
    for (weir_bytes rest = args[0].bytes; all && rest.size;) {
        weir_bytes each = weir_take_character(&rest);
        utf8proc_int32_t point;
        utf8proc_iterate(each.data, (utf8proc_ssize_t)each.size, &point);
        utf8proc_category_t kind = utf8proc_category(point);
        all = weir_variant_of(call) ? kind == UTF8PROC_CATEGORY_ND
                                    : kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LO;
    }
    return weir_integer_value(all);
}

static weir_value is_number(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call, (void)eval;
    double number;
    return weir_integer_value(!args[0].null &&
                              weir_double_parse(weir_trimmed(args[0].bytes), false, &number));
}

/* ---- Parts ---- */

/* A start below 0 counts from the end. */
static weir_value substring(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    weir_bytes text = args[0].bytes;
    int64_t start = args[1].integer;
    int64_t count = call->arg_count == 3 ? args[2].integer : INT64_MAX;
    if (count < 0)
        return WEIR_NULL;
    start = start < 0 ? weir_count_characters(text) + start : WEIR_MAX(start - 1, 0);
    return weir_bytes_value(characters(text, start, start < 0 ? 0 : count));
}

static weir_value end_part(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    int64_t count = WEIR_MAX(args[1].integer, 0);
    int64_t skipped = weir_variant_of(call) ? weir_count_characters(args[0].bytes) - count : 0;
    return weir_bytes_value(characters(args[0].bytes, skipped, count));
}

enum { LEADING = 1, TRAILING = 2 };

static weir_value trimmed(weir_bytes text, weir_bytes dropped, int ends)
{
    while (ends & LEADING && text.size) {
        size_t size = weir_skip_characters(text, 1);
        if (find(dropped, weir_slice(text, 0, size), 0) == SIZE_MAX)
            break;
        text = weir_slice(text, size, text.size);
    }
    while (ends & TRAILING && text.size) {
        size_t start = text.size - 1;
        while (start && (((const uint8_t *)text.data)[start] & 0xC0) == 0x80)
            start--;
        if (find(dropped, weir_slice(text, start, text.size), 0) == SIZE_MAX)
            break;
        text.size = start;
    }
    return weir_bytes_value(text);
}

static weir_value trim(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    return trimmed(args[2].bytes, args[1].bytes, weir_data_of(call)->number);
}

static bool prepare_trim(weir_binding *binding)
{
    char side = *binding->args[0]->name;
    binding->data->number = side == 'L' ? LEADING : side == 'T' ? TRAILING : LEADING | TRAILING;
    binding->call->type = weir_binding_type(
        binding, (weir_type){WEIR_TYPE_VARCHAR, .precision = binding->args[2]->type->precision});
    return true;
}

static weir_value trim_ends(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    return trimmed(args[0].bytes, call->arg_count == 2 ? args[1].bytes : weir_text(" "),
                   weir_variant_of(call));
}

/* Takes the text up to the next separator, or one character if that is empty. False at the end. */
static bool next_piece(weir_bytes *rest, weir_bytes separator, weir_bytes *piece)
{
    if (!rest->data)
        return false;
    size_t end = separator.size ? find(*rest, separator, 0) : weir_skip_characters(*rest, 1);
    bool last = end == SIZE_MAX || (!separator.size && end == rest->size);
    *piece = last ? *rest : weir_slice(*rest, 0, end);
    *rest = last ? (weir_bytes){0} : weir_slice(*rest, end + separator.size, rest->size);
    return true;
}

static weir_value split_index(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    weir_bytes rest = args[0].bytes;
    char code = ' ';
    weir_bytes separator = {&code, 1};
    if (weir_type_is_integer(call->args[1]->type)) {
        if (args[1].integer < 1 || args[1].integer > INT8_MAX)
            return WEIR_NULL;
        code = (char)args[1].integer;
    } else if (args[1].bytes.size) {
        separator = args[1].bytes;
    }
    weir_bytes piece;
    for (int64_t i = 0; args[0].bytes.size && next_piece(&rest, separator, &piece); i++)
        if (i == args[2].integer)
            return weir_bytes_value(piece);
    return WEIR_NULL;
}

static bool prepare_split_index(weir_binding *binding)
{
    const weir_type *type = binding->args[1]->type;
    return weir_type_is_text(type) || weir_type_is_integer(type) ||
           weir_binding_refuse(binding, NULL);
}

static weir_value split(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    size_t count = 0;
    weir_bytes piece;
    bool empty = !args[0].bytes.size;
    for (weir_bytes rest = args[0].bytes; !empty && next_piece(&rest, args[1].bytes, &piece);)
        count++;
    weir_value *items = weir_values_new(eval->arena, count);
    weir_bytes rest = args[0].bytes;
    for (size_t i = 0; i < count && next_piece(&rest, args[1].bytes, &piece); i++)
        items[i] = weir_bytes_value(piece);
    return weir_list_value(items, count);
}

static bool prepare_split(weir_binding *binding)
{
    binding->call->type = weir_binding_type(
        binding, (weir_type){WEIR_TYPE_ARRAY, .element = weir_type_of(WEIR_TYPE_VARCHAR)});
    return true;
}

static weir_value choose(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)eval;
    return !args[0].null && args[0].integer >= 1 && (uint64_t)args[0].integer < call->arg_count
               ? args[args[0].integer]
               : WEIR_NULL;
}

static bool prepare_choice(weir_binding *binding)
{
    return (binding->call->type = weir_binding_unify(binding, 1, 1));
}

/* ---- New text ---- */

/* With the variant set, the first argument goes between the others, and NULLs are left out. */
static weir_value concatenate(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    size_t first = (size_t)weir_variant_of(call);
    weir_builder text = {.arena = eval->arena};
    bool any = false;
    if (args[0].null)
        return WEIR_NULL;
    for (size_t i = first; i < call->arg_count && text.size <= WEIR_STRING_LIMIT; i++) {
        if (args[i].null)
            continue;
        if (first && any)
            weir_builder_add(&text, args[0].bytes);
        weir_builder_add(&text, args[i].bytes);
        any = true;
    }
    return weir_text_result(&text, eval);
}

static bool prepare_concatenation(weir_binding *binding)
{
    bool text = weir_type_is_text(binding->args[0]->type);
    bool fixed = true;
    int64_t length = 0;
    for (size_t i = 0; i < binding->count; i++) {
        const weir_type *type = binding->args[i]->type;
        if (weir_type_is_text(type) != text)
            return weir_binding_refuse(binding, NULL);
        fixed &= type->kind == WEIR_TYPE_CHAR || type->kind == WEIR_TYPE_BINARY;
        length = WEIR_MIN(length + type->precision, WEIR_ANY_LENGTH);
    }
    weir_type_kind kind = text ? (fixed ? WEIR_TYPE_CHAR : WEIR_TYPE_VARCHAR)
                               : (fixed ? WEIR_TYPE_BINARY : WEIR_TYPE_VARBINARY);
    binding->call->type =
        weir_binding_type(binding, (weir_type){kind, .precision = (int32_t)length});
    return true;
}

static bool prepare_null_as_first(weir_binding *binding)
{
    binding->call->type = weir_type_with_not_null(&binding->script->arena, binding->call->type,
                                                  binding->args[0]->type->not_null);
    return true;
}

/* Copies one byte, and the ASCII after it. Letters from `first_letter` on get their other case.
 * Returns how many bytes it has taken. */
static size_t change_ascii_case(char *to, const uint8_t *from, size_t size, uint8_t first_letter)
{
    typedef uint8_t block __attribute__((vector_size(16)));
    typedef uint64_t halves __attribute__((vector_size(16)));
    size_t done = 0;
    for (block bytes; size - done >= sizeof bytes; done += sizeof bytes) {
        memcpy(&bytes, from + done, sizeof bytes);
        halves beyond_ascii = (halves)(bytes & 0x80);
        if (beyond_ascii[0] | beyond_ascii[1])
            break;
        bytes ^= (block)(bytes - first_letter <= 'z' - 'a') & 0x20;
        memcpy(to + done, &bytes, sizeof bytes);
    }
    for (; done < size && (!done || from[done] < 0x80); done++)
        to[done] =
            (char)(from[done] ^ ((uint8_t)(from[done] - first_letter) <= 'z' - 'a' ? 0x20 : 0));
    return done;
}

static weir_value change_case(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    enum { SHARP_S = 0xDF, DOTTED_I = 0x130 };
    bool upper = weir_variant_of(call);
    weir_builder text = {.arena = eval->arena};
    const uint8_t *at = args[0].bytes.data;
    const uint8_t *end = at + args[0].bytes.size;
    const uint8_t first_letter = upper ? 'a' : 'A';
    while (at < end) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = *at < 0x80 ? 0 : utf8proc_iterate(at, end - at, &point);
        if (size <= 0) {
            char *to = weir_builder_extend(&text, (size_t)(end - at));
            at += change_ascii_case(to, at, (size_t)(end - at), first_letter);
            text.size -= (size_t)(end - at);
            continue;
        }
        if (upper && point == SHARP_S)
            weir_builder_add_text(&text, "SS");
        else if (!upper && point == DOTTED_I)
            weir_builder_add_text(&text, "i\u0307");
        else
            weir_builder_add_character(&text,
                                       upper ? utf8proc_toupper(point) : utf8proc_tolower(point));
        at += size;
    }
    return weir_bytes_value(weir_built(&text));
}

/* A word is a run of ASCII letters and digits. */
static weir_value capitalize(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_builder text = {.arena = eval->arena};
    weir_builder_add(&text, args[0].bytes);
    bool in_word = false;
    for (size_t i = 0; i < text.size; i++) {
        char lower = (char)(text.data[i] | 0x20);
        bool letter = lower >= 'a' && lower <= 'z';
        if (letter)
            text.data[i] = (char)(in_word ? lower : lower ^ 0x20);
        in_word = letter || (text.data[i] >= '0' && text.data[i] <= '9');
    }
    return weir_bytes_value(weir_built(&text));
}

static weir_value reverse(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_bytes rest = args[0].bytes;
    char *text = weir_arena_alloc(eval->arena, rest.size);
    while (rest.size) {
        weir_bytes each = weir_take_character(&rest);
        memcpy(text + rest.size, each.data, each.size);
    }
    return weir_bytes_value((weir_bytes){text, args[0].bytes.size});
}

static weir_value replace(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_builder text = {.arena = eval->arena};
    weir_bytes rest = args[0].bytes;
    weir_bytes piece;
    /* An empty part is found before each character, and at the end. */
    bool everywhere = !args[1].bytes.size;
    if (everywhere && rest.size)
        weir_builder_add(&text, args[2].bytes);
    while (text.size <= WEIR_STRING_LIMIT && next_piece(&rest, args[1].bytes, &piece)) {
        weir_builder_add(&text, piece);
        if (rest.data || everywhere)
            weir_builder_add(&text, args[2].bytes);
    }
    return weir_text_result(&text, eval);
}

static weir_value translate(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    if (args[0].null || args[1].null)
        return args[0];
    weir_builder text = {.arena = eval->arena};
    for (weir_bytes rest = args[0].bytes; rest.size;) {
        weir_bytes each = weir_take_character(&rest);
        size_t found = find(args[1].bytes, each, 0);
        if (found == SIZE_MAX)
            weir_builder_add(&text, each);
        else if (!args[2].null)
            weir_builder_add(
                &text, characters(args[2].bytes,
                                  weir_count_characters(weir_slice(args[1].bytes, 0, found)), 1));
    }
    return weir_text_result(&text, eval);
}

/* An overlay is as long as its two parts together. */
static bool prepare_overlay(weir_binding *binding)
{
    int64_t length = (int64_t)binding->args[0]->type->precision + binding->args[1]->type->precision;
    binding->call->type = weir_binding_type(
        binding,
        (weir_type){WEIR_TYPE_VARCHAR, .precision = (int32_t)WEIR_MIN(length, WEIR_ANY_LENGTH)});
    return true;
}

static weir_value overlay(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    weir_bytes old = args[0].bytes;
    int64_t start = args[2].integer;
    int64_t count = call->arg_count == 4 ? args[3].integer : weir_count_characters(args[1].bytes);
    if (start <= 0 || start > weir_count_characters(old))
        return args[0];
    weir_builder text = {.arena = eval->arena};
    weir_builder_add(&text, characters(old, 0, start - 1));
    weir_builder_add(&text, args[1].bytes);
    if (count > 0 && count <= INT32_MAX)
        weir_builder_add(&text, characters(old, start - 1 + count, INT64_MAX));
    return weir_text_result(&text, eval);
}

static weir_value repeat(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_builder text = {.arena = eval->arena};
    if ((weir_int128)args[0].bytes.size * args[1].integer > WEIR_STRING_LIMIT)
        return weir_fail_too_long(eval);
    for (int64_t i = 0; args[0].bytes.size && i < args[1].integer; i++)
        weir_builder_add(&text, args[0].bytes);
    return weir_text_result(&text, eval);
}

static weir_value pad(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    bool at_end = weir_variant_of(call);
    int64_t each = weir_count_characters(args[2].bytes);
    if (args[1].integer < 0 || !each)
        return WEIR_NULL;
    if (args[1].integer > (int64_t)WEIR_STRING_LIMIT)
        return weir_fail_too_long(eval);
    weir_bytes kept = characters(args[0].bytes, 0, args[1].integer);
    weir_builder text = {.arena = eval->arena};
    if (at_end)
        weir_builder_add(&text, kept);
    for (int64_t missing = args[1].integer - weir_count_characters(kept);
         missing > 0 && text.size <= WEIR_STRING_LIMIT; missing -= each)
        weir_builder_add(&text, characters(args[2].bytes, 0, missing));
    if (!at_end)
        weir_builder_add(&text, kept);
    return weir_text_result(&text, eval);
}

/* As in Java, the first byte has a sign. */
static weir_value first_byte(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call, (void)eval;
    return weir_integer_value(args[0].bytes.size ? *(const int8_t *)args[0].bytes.data : 0);
}

static weir_value character(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_builder text = {.arena = eval->arena};
    if (args[0].integer >= 0)
        weir_builder_add_character(&text, (utf8proc_int32_t)(args[0].integer % 256));
    return weir_bytes_value(weir_built(&text));
}

const weir_function weir_string_functions[] = {
    {"CHAR_LENGTH", "s>I", length, 0, 0, NULL},
    {"CHARACTER_LENGTH", "s>I", length, 0, 0, NULL},
    {"POSITION", "ss|i>I", position, 0, 0, NULL},
    {"LOCATE", "ss|i>I", position, 0, 0, NULL},
    {"INSTR", "ss>I", position, 0, 1, NULL},
    {"STARTSWITH", "bb>Z", has_at_end, 0, false, NULL},
    {"ENDSWITH", "bb>Z", has_at_end, 0, true, NULL},
    {"IS_ALPHA", "s>Z", is_all, WEIR_TAKES_NULLS | WEIR_NEVER_IS_NULL, false, NULL},
    {"IS_DIGIT", "s>Z", is_all, WEIR_TAKES_NULLS | WEIR_NEVER_IS_NULL, true, NULL},
    {"IS_DECIMAL", "s>Z", is_number, WEIR_TAKES_NULLS | WEIR_NEVER_IS_NULL, 0, NULL},
    {"SUBSTRING", "si|i>V", substring, WEIR_MAY_BE_NULL, 0, NULL},
    {"SUBSTR", "si|i>V", substring, WEIR_MAY_BE_NULL, 0, NULL},
    {"LEFT", "si>V", end_part, WEIR_MAY_BE_NULL, false, NULL},
    {"RIGHT", "si>V", end_part, WEIR_MAY_BE_NULL, true, NULL},
    {"TRIM", "kss", trim, 0, 0, prepare_trim},
    {"LTRIM", "s|s>V", trim_ends, 0, LEADING, NULL},
    {"RTRIM", "s|s>V", trim_ends, 0, TRAILING, NULL},
    {"BTRIM", "s|s>S", trim_ends, 0, LEADING | TRAILING, NULL},
    {"SPLIT_INDEX", "sxi>S", split_index, WEIR_MAY_BE_NULL, 0, prepare_split_index},
    {"SPLIT", "ss", split, 0, 0, prepare_split},
    {"||", "bb", concatenate, WEIR_MAY_FAIL, false, prepare_concatenation},
    {"CONCAT", "s*>S", concatenate, WEIR_MAY_FAIL, false, NULL},
    {"CONCAT_WS", "s*>S", concatenate, WEIR_MAY_FAIL | WEIR_TAKES_NULLS, true, NULL},
    {"UPPER", "s>0", change_case, 0, true, NULL},
    {"LOWER", "s>0", change_case, 0, false, NULL},
    {"INITCAP", "s>0", capitalize, 0, 0, NULL},
    {"REVERSE", "s>S", reverse, WEIR_MAY_BE_NULL, 0, NULL},
    {"REPLACE", "sss>S", replace, WEIR_MAY_FAIL, 0, NULL},
    {"OVERLAY", "ssi|i", overlay, WEIR_MAY_FAIL, 0, prepare_overlay},
    {"TRANSLATE", "sss>S", translate, WEIR_MAY_FAIL | WEIR_TAKES_NULLS | WEIR_SETS_NULLABILITY, 0,
     prepare_null_as_first},
    {"ELT", "ib*", choose, WEIR_TAKES_NULLS | WEIR_MAY_BE_NULL, 0, prepare_choice},
    {"REPEAT", "si>S", repeat, WEIR_MAY_FAIL, 0, NULL},
    {"LPAD", "sis>S", pad, WEIR_MAY_FAIL | WEIR_MAY_BE_NULL, false, NULL},
    {"RPAD", "sis>S", pad, WEIR_MAY_FAIL | WEIR_MAY_BE_NULL, true, NULL},
    {"ASCII", "s>I", first_byte, 0, 0, NULL},
    {"CHR", "i>S", character, WEIR_MAY_BE_NULL, 0, NULL},
    {0},
};
