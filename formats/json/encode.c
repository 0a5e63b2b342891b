/* Writes a typed row as a JSON object. */
#include <math.h>

#include "formats/json/codec.h"
#include "formats/json/text.h"
#include "formats/scalar.h"

typedef struct {
    weir_builder text;
    const weir_codec_spec *spec;
    /* A map has a key that is NULL, and the options do not say what to do with it. */
    bool has_null_key;
} encoder;

static void write_value(encoder *self, const weir_json_node *node, const weir_value *value);

static inline void put(encoder *self, char mark)
{
    *weir_builder_extend(&self->text, 1) = mark;
}

/* Each item is followed by a comma, and the closing mark replaces the last one. */
static void close_with(encoder *self, char mark)
{
    self->text.size -= self->text.data[self->text.size - 1] == ',';
    put(self, mark);
}

static void write_scalar(encoder *self, const weir_type *type, const weir_value *value)
{
    weir_bytes text = weir_scalar_print(self->spec, self->text.arena, type, value);
    bool is_bare = weir_storage_of(type) == WEIR_AS_REAL
                       ? isfinite(value->real)
                       : type->kind <= WEIR_TYPE_DECIMAL || type->kind >= WEIR_TYPE_INTERVAL_MONTHS;
    if (weir_type_is_text(type)) {
        weir_json_add_string(&self->text, text);
        return;
    }
    /* The text of no other type needs an escape. */
    if (!is_bare)
        put(self, '"');
    weir_builder_add(&self->text, text);
    if (!is_bare)
        put(self, '"');
}

static inline void write_label(encoder *self, const weir_json_node *field)
{
    if (field->label.size > WEIR_JSON_SHORT_LABEL) {
        weir_builder_add(&self->text, field->label);
        return;
    }
    memcpy(weir_builder_extend(&self->text, WEIR_JSON_SHORT_LABEL), field->label_words,
           WEIR_JSON_SHORT_LABEL);
    self->text.size -= WEIR_JSON_SHORT_LABEL - field->label.size;
}

/* Returns the field that has a map with a NULL key, if there is one. */
static const weir_json_node *write_row(encoder *self, const weir_json_node *row,
                                       const weir_value *values)
{
    put(self, '{');
    for (size_t i = 0; i < row->type->field_count; i++) {
        if (values[i].null && self->spec->json.omits_nulls)
            continue;
        write_label(self, &row->children[i]);
        if (!values[i].null && weir_type_is_text(row->children[i].type))
            weir_json_add_string(&self->text, values[i].bytes);
        else
            write_value(self, &row->children[i], &values[i]);
        if (self->has_null_key)
            return &row->children[i];
        put(self, ',');
    }
    close_with(self, '}');
    return NULL;
}

/* Null if the entry is left out. */
static weir_bytes key_text(encoder *self, const weir_json_node *node, const weir_value *key)
{
    const weir_codec_spec *spec = self->spec;
    if (key->null && spec->json.null_keys == WEIR_NULL_KEY_LITERAL)
        return weir_text(spec->json.null_key ? spec->json.null_key : "null");
    if (key->null) {
        self->has_null_key |= spec->json.null_keys == WEIR_NULL_KEY_FAIL;
        return (weir_bytes){0};
    }
    if (node->type->kind < WEIR_TYPE_ARRAY) {
        weir_bytes text = weir_scalar_print(spec, self->text.arena, node->type, key);
        return text.data ? text : weir_text("");
    }
    /* Only `any_keys` allows a list as a key. */
    encoder inner = {{.arena = self->text.arena}, .spec = spec};
    write_value(&inner, node, key);
    return weir_built(&inner.text);
}

static void write_list(encoder *self, const weir_json_node *node, const weir_value *list)
{
    const weir_type *key_type = node->type->key;
    put(self, key_type ? '{' : '[');
    for (size_t i = 0; i < list->list.count; i++) {
        if (key_type) {
            weir_bytes key = key_text(self, &node->children[1], &list->list.items[2 * i]);
            if (!key.data)
                continue;
            weir_json_add_string(&self->text, key);
            put(self, ':');
        }
        write_value(self, node->children, &list->list.items[key_type ? 2 * i + 1 : i]);
        put(self, ',');
    }
    close_with(self, key_type ? '}' : ']');
}

static void write_value(encoder *self, const weir_json_node *node, const weir_value *value)
{
    if (value->null)
        weir_builder_add_text(&self->text, "null");
    else if (node->type->kind == WEIR_TYPE_ROW)
        write_row(self, node, value->list.items);
    else if (node->type->element)
        write_list(self, node, value);
    else
        write_scalar(self, node->type, value);
}

bool weir_json_encode(const weir_codec *codec, weir_codec_call *call, weir_change change,
                      weir_bytes *message)
{
    enum { USUAL_SIZE = 1024 };
    const weir_json_codec *json = (const weir_json_codec *)codec;
    encoder self = {{call->arena, weir_arena_alloc(call->arena, USUAL_SIZE), 0, USUAL_SIZE},
                    .spec = &json->spec};
    const weir_json_node *wrong = write_row(&self, &json->root, change.added);
    *message = weir_built(&self.text);
    return !wrong || weir_codec_fail(call,
                                     "column `%s` has a map with a NULL key; set the format's "
                                     "option map-null-key.mode to DROP or LITERAL",
                                     (const char *)wrong->name.data);
}

weir_bytes weir_json_encode_field(const weir_codec *codec, weir_codec_call *call, size_t field,
                                  const weir_value *value)
{
    const weir_json_codec *json = (const weir_json_codec *)codec;
    encoder self = {{.arena = call->arena}, .spec = &json->spec};
    write_value(&self, &json->root.children[field], value);
    return weir_built(&self.text);
}
