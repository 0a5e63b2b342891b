/* Answers queries about a task's stores. */
#include <assert.h>

#include "base/clock.h"
#include "container/task/callbacks.h"

/* How long a store keeps the order of its keys for further queries, if the app has no use for it.
 */
enum { ORDER_KEPT_MS = 10000 };

static bool starts_with(weir_bytes key, weir_bytes prefix)
{
    return key.size >= prefix.size && weir_bytes_equal((weir_bytes){key.data, prefix.size}, prefix);
}

static weir_kv_cursor *scan(weir_store *store, weir_bytes from, weir_bytes to)
{
    if (store->order_needed_ms || !weir_kv_keeps_order(store->kv))
        store->order_needed_ms = weir_now_ms() + ORDER_KEPT_MS;
    return weir_kv_scan(store->kv, from, to);
}

void weir_task_end_queries(weir_task *task)
{
    for (weir_store *store = task->stores; store->kv; store++) {
        if (store->order_needed_ms && weir_now_ms() > store->order_needed_ms) {
            weir_kv_forget_order(store->kv);
            store->order_needed_ms = 0;
        }
    }
}

/* ---- For `weir get` ---- */

typedef struct {
    weir_store *store;
    weir_listing *listing;
    /* The least key that is still to be looked at. */
    weir_buffer from;
    /* Copies of the entry in hand. */
    weir_buffer key;
    weir_buffer value;
    bool has_looked;
} walk;

static void show(walk *self)
{
    const weir_store_spec *spec = self->store->spec;
    weir_bytes key = weir_buffer_bytes(&self->key);
    weir_bytes value = weir_buffer_bytes(&self->value);
    char digits[WEIR_DECIMAL_SIZE];
    if (!self->listing->raw && spec->show) {
        weir_dispatch_show(self->store, self->listing, key, value);
        return;
    }
    if (!self->listing->raw && spec->numbers && value.size == sizeof(uint64_t))
        value = weir_decimal(digits, weir_load_be64(value.data));
    self->listing->add(self->listing->context, key, "", value);
}

/* Sets `from` to the first key that does not start with `head`. False if there is none. */
static bool pass_head(walk *self, weir_bytes head)
{
    weir_buffer_set(&self->from, head);
    while (self->from.size && self->from.data[self->from.size - 1] == UINT8_MAX)
        self->from.size--;
    if (self->from.size)
        self->from.data[self->from.size - 1]++;
    return self->from.size;
}

typedef enum { NEXT, SEEK, END } step;

/* An entry's key is a head, the user's key and a tail. After a mismatch, the walk skips to where
 * the wanted key would be under that head, or to the next head. So a key is found in two seeks for
 * each window, say, however many keys a window has. */
static step look_at_entry(walk *self)
{
    const weir_listing *listing = self->listing;
    const weir_store_spec *spec = self->store->spec;
    weir_bytes key = weir_buffer_bytes(&self->key);
    weir_bytes own = listing->raw || !spec->user_key
                         ? key
                         : spec->user_key(spec->context, key, weir_buffer_bytes(&self->value));
    if (!own.data)
        return NEXT;
    if (starts_with(own, listing->key) && (listing->is_prefix || own.size == listing->key.size)) {
        show(self);
        return NEXT;
    }
    size_t head_size = (size_t)((uintptr_t)own.data - (uintptr_t)key.data);
    if (head_size > key.size)
        return NEXT;
    weir_bytes head = {key.data, head_size};
    weir_buffer_set(&self->from, head);
    weir_buffer_append(&self->from, listing->key);
    return weir_bytes_compare(weir_buffer_bytes(&self->from), key) > 0 || pass_head(self, head)
               ? SEEK
               : END;
}

/* The next page starts at a short prefix of the key, which must lie after the last one. */
static bool ends_page(walk *self, weir_bytes key)
{
    weir_listing *listing = self->listing;
    key.size = WEIR_MIN(key.size, WEIR_RESUME_LIMIT);
    if (!self->has_looked || !listing->is_full(listing->context) ||
        weir_bytes_compare(key, weir_buffer_bytes(&self->key)) <= 0)
        return false;
    listing->cut(listing->context, key);
    return true;
}

static bool list_entries(walk *self, weir_error *err)
{
    weir_kv_cursor *cursor = NULL;
    weir_bytes key;
    weir_bytes value;
    bool ok = true;
    for (step next = SEEK; next != END && !self->store->task->failed; next = look_at_entry(self)) {
        if (next == SEEK && cursor)
            weir_kv_cursor_close(cursor);
        if (next == SEEK)
            cursor = scan(self->store, weir_buffer_bytes(&self->from), (weir_bytes){0});
        if (!(ok = weir_kv_next(cursor, &key, &value, err)) || !key.data || ends_page(self, key))
            break;
        self->has_looked = true;
        weir_buffer_set(&self->key, key);
        weir_buffer_set(&self->value, value);
    }
    if (cursor)
        weir_kv_cursor_close(cursor);
    return ok;
}

static bool list(weir_store *store, weir_listing *listing, weir_error *err)
{
    walk self = {store, .listing = listing};
    bool ok = true;
    weir_bytes value;
    if (!listing->is_prefix && (listing->raw || !store->spec->user_key)) {
        if ((ok = weir_kv_get(store->kv, listing->key, &value, err)) && value.data) {
            weir_buffer_set(&self.key, listing->key);
            weir_buffer_set(&self.value, value);
            show(&self);
        }
    } else if (listing->is_full(listing->context)) {
        listing->cut(listing->context, listing->resume);
    } else {
        weir_buffer_set(&self.from, listing->resume);
        ok = list_entries(&self, err);
    }
    weir_buffer_free(&self.from);
    weir_buffer_free(&self.key);
    weir_buffer_free(&self.value);
    return ok;
}

/* ---- Any query ---- */

bool weir_task_answer(weir_task *task, const weir_query *query)
{
    weir_task_read_clock(task);
    weir_store *store = &task->stores[query->store];
    assert(!weir_kv_has_changes(store->kv));
    weir_bytes key;
    weir_bytes value;
    bool ok;
    if (query->listing) {
        query->listing->begin_task(query->listing->context, task->slot->task);
        ok = list(store, query->listing, &task->error);
    } else if (query->single) {
        ok = weir_kv_get(store->kv, query->from, &value, &task->error);
        if (ok && value.data)
            query->visit(query->context, query->from, value);
    } else {
        weir_kv_cursor *cursor = scan(store, query->from, query->to);
        while ((ok = weir_kv_next(cursor, &key, &value, &task->error)) && key.data)
            query->visit(query->context, key, value);
        weir_kv_cursor_close(cursor);
    }
    if (query->listing && ok && !task->failed)
        query->listing->end_task(query->listing->context);
    return (ok || weir_task_note_failure(task)) && !task->failed;
}
