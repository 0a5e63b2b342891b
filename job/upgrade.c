#include "job/upgrade.h"

#include "job/data_loss.h"
#include "job/partitioning.h"
#include "job/task_layout.h"

#define BY_INPUT ", by input partition"

enum {
    /* What precedes the store's key in a changelog, and the text in a layout record. See
     * changelog.md and operator-state.md in docs/formats/. */
    KEY_PREFIX_SIZE = 5,
    LAYOUT_HEAD_SIZE = 17,
    FETCH_WAIT_MS = 10,
    FETCH_BYTES = 8 << 20,
};

/* A read of one store's changelog, which ends at the first record that `matches`. */
typedef struct scan {
    const weir_job_options *options;
    const weir_layout *layout;
    weir_consumer *consumer;
    bool fenced;

    const weir_store_spec *store;
    const char *changelog;
    bool (*matches)(struct scan *self, weir_bytes key, weir_bytes value);
    uint32_t task;
    int64_t *offset;
    bool found;
    /* The text of the layout record, once that is found. */
    char *text;
} scan;

bool weir_is_layout_record(const weir_store_spec *store, weir_bytes key)
{
    return store->owner && weir_bytes_equal(key, weir_text("\xFF\xFFlayout"));
}

static bool take_layout_text(scan *self, weir_bytes key, weir_bytes value)
{
    if (!weir_is_layout_record(self->store, key) || value.size < LAYOUT_HEAD_SIZE)
        return false;
    self->text = weir_format("%.*s", (int)(value.size - LAYOUT_HEAD_SIZE),
                             (const char *)value.data + LAYOUT_HEAD_SIZE);
    return true;
}

static bool is_misplaced(scan *self, weir_bytes key, weir_bytes value)
{
    const weir_store_spec *store = self->store;
    if (weir_is_layout_record(store, key))
        return false;
    key = store->route ? store->route(store->context, key, value) : key;
    return key.data &&
           weir_partition_of_key(key, (int32_t)self->layout->task_count) != (int32_t)self->task;
}

static bool visit(void *context, const weir_batch *batch, bool *enough, weir_error *err)
{
    (void)err;
    scan *self = context;
    for (size_t i = 0; i < batch->count && !self->found; i++) {
        const weir_record *record = &batch->records[i];
        self->found = record->value.data && record->key.size >= KEY_PREFIX_SIZE &&
                      self->matches(self,
                                    (weir_bytes){(const char *)record->key.data + KEY_PREFIX_SIZE,
                                                 record->key.size - KEY_PREFIX_SIZE},
                                    record->value);
    }
    if (!self->found)
        *self->offset = batch->next_offset;
    /* The old owner may have died with a transaction open, which is not worth waiting for yet. */
    *enough = self->found || (batch->at_end && !self->fenced);
    return true;
}

/* `offsets` holds where to start in each task's partition, and is moved on. */
static bool find(scan *self, bool (*matches)(scan *, weir_bytes, weir_bytes), int64_t *offsets,
                 weir_error *err)
{
    self->matches = matches;
    self->found = false;
    for (self->task = 0; self->task < self->layout->task_count && !self->found; self->task++) {
        weir_bounds bounds;
        int32_t partition = (int32_t)self->task;
        self->offset = &offsets[self->task];
        if (!weir_cluster_bounds(self->options->cluster, self->changelog, partition, &bounds, err))
            return false;
        weir_range range = {self->changelog, partition, WEIR_MAX(*self->offset, bounds.low),
                            bounds.high,     visit,     self};
        if (!weir_consumer_read_range(self->consumer, &range, err))
            return false;
    }
    return true;
}

/* Compares a first-release operator's layout record, if it has written one, with its layout now.
 * That operator may have been keyed by input partition, which every operator now does by shuffle.
 */
static bool check_layout_record(scan *self, bool *by_input, weir_error *err)
{
    int64_t *offsets = weir_alloc(self->layout->task_count, sizeof *offsets);
    bool ok = find(self, take_layout_text, offsets, err);
    free(offsets);
    if (!self->found)
        return ok;
    size_t size = strlen(self->text);
    *by_input =
        size >= strlen(BY_INPUT) && strcmp(self->text + size - strlen(BY_INPUT), BY_INPUT) == 0;
    char *shuffled =
        weir_format("%.*s, by shuffle", (int)(size - strlen(BY_INPUT) * *by_input), self->text);
    const char *now = self->store->layout;
    ok = strcmp(now, self->text) == 0 || (*by_input && strcmp(now, shuffled) == 0) ||
         weir_layout_refuse_state(self->options->config, self->store->name, self->text, now, err);
    free(shuffled);
    free(self->text);
    return ok;
}

static bool was_keyed_by_input(scan *self, const weir_layout_part *part, bool *by_input,
                               weir_error *err)
{
    const weir_layout *layout = self->layout;
    if (layout->version > 1) {
        *by_input = part->placement == WEIR_PLACED_BY_INPUT;
        return true;
    }
    /* The first release did not record this, but without a shuffle there was no other way. */
    *by_input = layout->keyed_by && layout->shuffles.count == 0 &&
                self->options->config->plan->shuffle_count > 0;
    /* An operator that has no layout record yet has no state, but it may get some. */
    return !self->store->owner || !self->store->layout || check_layout_record(self, by_input, err);
}

/* Without a route function, a key that does not hash to its task proves nothing, because the key
 * may be of the app's own making. The inputs then tell whether the state can be misplaced. */
static bool check_without_route(const scan *self, weir_error *err)
{
    bool murmur2;
    return weir_inputs_use_murmur2(self->options, self->consumer, self->layout, &murmur2, err) &&
           (murmur2 ||
            weir_error_set(
                err, WEIR_ERROR_USAGE,
                "store %s was keyed by input partition and is now keyed by a shuffle, "
                "which may give its keys to other tasks; to go on, give the store a "
                "`route` function and run `weir rescale %s --tasks %u`, or " WEIR_REMEDY_DROP,
                self->store->name, self->options->config->call, self->layout->task_count,
                self->options->config->call, self->store->name));
}

static bool examine_store(weir_upgrade *upgrade, scan *self, size_t index, weir_error *err)
{
    const weir_config *config = self->options->config;
    const weir_store_spec *store = self->store = &config->plan->stores[index];
    const weir_layout_part *part = weir_layout_find_part(&self->layout->stores, store->name);
    bool by_input = false;
    if (!part || index == config->plan->timer_store || upgrade->misplaced[index])
        return true;
    self->changelog = part->topic;
    if (!was_keyed_by_input(self, part, &by_input, err))
        return false;
    if (!by_input || !store->after_shuffle || store->in_every_task)
        return true;
    upgrade->rekeys = true;
    if (!upgrade->offsets[index])
        upgrade->offsets[index] = weir_alloc(self->layout->task_count, sizeof(int64_t));
    if (!find(self, is_misplaced, upgrade->offsets[index], err))
        return false;
    upgrade->misplaced[index] = self->found && store->route;
    return !self->found || store->route || check_without_route(self, err);
}

bool weir_upgrade_is_pending(const weir_layout *layout, const weir_plan *plan)
{
    for (size_t i = 0; i < plan->store_count; i++) {
        const weir_layout_part *part = weir_layout_find_part(&layout->stores, plan->stores[i].name);
        if (part && part->placement != weir_placement_of(&plan->stores[i]))
            return true;
    }
    return false;
}

bool weir_upgrade_examine(weir_upgrade *upgrade, const weir_job_options *options,
                          const weir_layout *layout, bool fenced, weir_error *err)
{
    if (!weir_upgrade_is_pending(layout, options->config->plan))
        return true;
    weir_bell bell;
    weir_bell_init(&bell);
    weir_consumer_options reading = {FETCH_BYTES, FETCH_WAIT_MS, .bell = &bell};
    scan self = {options, layout, weir_consumer_new(options->cluster, &reading, err),
                 .fenced = fenced};
    bool ok = self.consumer;
    for (size_t i = 0; ok && i < options->config->plan->store_count; i++)
        ok = examine_store(upgrade, &self, i, err);
    weir_consumer_free(self.consumer);
    weir_bell_destroy(&bell);
    return ok;
}

bool weir_upgrade_check(weir_upgrade *upgrade, const weir_job_options *options,
                        const weir_layout *layout, bool fenced, weir_error *err)
{
    const weir_config *config = options->config;
    if (!weir_upgrade_examine(upgrade, options, layout, fenced, err))
        return false;
    for (size_t i = 0; i < config->plan->store_count; i++)
        if (upgrade->misplaced[i])
            return weir_error_set(
                err, WEIR_ERROR_USAGE,
                "store %s holds keys in other tasks than those that now own them, "
                "because the input's producers partition keys in another way; to "
                "go on, stop the job and move them with `weir rescale %s --tasks %u`",
                config->plan->stores[i].name, config->call, layout->task_count);
    return true;
}

void weir_upgrade_clear(weir_upgrade *upgrade)
{
    for (size_t i = 0; i < WEIR_PLAN_LIMIT; i++)
        free(upgrade->offsets[i]);
    *upgrade = (weir_upgrade){0};
}
