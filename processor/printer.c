#include "processor/printer.h"

#include <errno.h>

#include "base/bytes.h"
#include "stream/consumer.h"

#define CONSUMER_BYTES (8 * WEIR_MIB)

/* A record of an output of updates, kept until the end. Its value follows its key. */
typedef struct {
    int64_t offset;
    size_t key_size;
    size_t value_size;
    bool deleted;
    uint8_t bytes[];
} update;

struct weir_printer {
    const weir_config *config;
    weir_cluster *cluster;
    FILE *to;
    weir_bell bell;
    weir_consumer *consumer;
    int64_t printed[WEIR_PLAN_LIMIT];
    update **updates;
    size_t update_count;
    size_t update_capacity;
};

weir_printer *weir_printer_new(const weir_config *config, weir_cluster *cluster, FILE *to,
                               weir_error *err)
{
    weir_printer *printer = weir_alloc(1, sizeof *printer);
    *printer = (weir_printer){.config = config, .cluster = cluster, .to = to};
    weir_bell_init(&printer->bell);
    printer->consumer = weir_consumer_new(
        cluster, &(weir_consumer_options){.memory_bytes = CONSUMER_BYTES, .bell = &printer->bell},
        err);
    if (printer->consumer)
        return printer;
    weir_printer_free(printer);
    return NULL;
}

static void drop_updates(weir_printer *printer)
{
    for (; printer->update_count; printer->update_count--)
        free(printer->updates[printer->update_count - 1]);
}

void weir_printer_free(weir_printer *printer)
{
    if (!printer)
        return;
    drop_updates(printer);
    free(printer->updates);
    weir_consumer_free(printer->consumer);
    weir_bell_destroy(&printer->bell);
    free(printer);
}

static void print_line(FILE *to, weir_bytes key, weir_bytes value)
{
    if (key.data) {
        fwrite_unlocked(key.data, 1, key.size, to);
        putc_unlocked('\t', to);
    }
    if (value.data)
        fwrite_unlocked(value.data, 1, value.size, to);
    putc_unlocked('\n', to);
}

static void keep_update(weir_printer *printer, const weir_record *record)
{
    update *kept = weir_alloc(1, sizeof *kept + record->key.size + record->value.size);
    *kept = (update){record->offset, record->key.size, record->value.size, !record->value.data};
    if (record->key.size)
        memcpy(kept->bytes, record->key.data, record->key.size);
    if (record->value.data)
        memcpy(kept->bytes + kept->key_size, record->value.data, record->value.size);
    printer->updates = weir_reserve(printer->updates, &printer->update_capacity,
                                    printer->update_count + 1, sizeof(update *));
    printer->updates[printer->update_count++] = kept;
}

static bool read_output(weir_printer *printer, size_t output, weir_error *err)
{
    bool updates = printer->config->plan->outputs[output].updates;
    weir_position *done = &(weir_position){printer->config->output_topics[output], 0, 0};
    weir_feed *feed =
        weir_feed_start(printer->consumer, done->topic, 0, printer->printed[output], printer, err);
    weir_batch batch = {0};
    bool ok = feed;
    while (ok && !batch.at_end && (ok = weir_consumer_read(printer->consumer, &batch, err)) &&
           batch.owner) {
        for (size_t i = 0; i < batch.count; i++) {
            if (updates)
                keep_update(printer, &batch.records[i]);
            else
                print_line(printer->to, batch.records[i].key, batch.records[i].value);
        }
        done->offset = printer->printed[output] = batch.next_offset;
    }
    weir_feed_stop(feed);
    return ok && (updates || !done->offset || weir_cluster_purge(printer->cluster, done, 1, err));
}

static bool flush(const weir_printer *printer, weir_error *err)
{
    if (fflush(printer->to) == 0 && !ferror(printer->to))
        return true;
    /* The reader has had enough, as `head` does. */
    if (errno == EPIPE)
        return weir_error_set(err, WEIR_ERROR_CANCELLED, "the output is closed");
    return weir_error_system(err, errno, "write the results");
}

bool weir_printer_pump(weir_printer *printer, weir_error *err)
{
    const weir_plan *plan = printer->config->plan;
    for (size_t i = 0; i < plan->output_count; i++)
        if (!plan->outputs[i].updates && !read_output(printer, i, err))
            return false;
    return flush(printer, err);
}

static weir_bytes key_of(const update *kept)
{
    return (weir_bytes){kept->bytes, kept->key_size};
}

static int by_key_and_offset(const void *a, const void *b)
{
    const update *first = *(update *const *)a;
    const update *second = *(update *const *)b;
    int order = weir_bytes_compare(key_of(first), key_of(second));
    return order ? order : (first->offset > second->offset) - (first->offset < second->offset);
}

static void print_last_updates(weir_printer *printer)
{
    size_t count = printer->update_count;
    if (count)
        qsort(printer->updates, count, sizeof(update *), by_key_and_offset);
    for (size_t i = 0; i < count; i++) {
        const update *kept = printer->updates[i];
        bool last =
            i + 1 == count || !weir_bytes_equal(key_of(kept), key_of(printer->updates[i + 1]));
        if (last && !kept->deleted)
            print_line(printer->to, key_of(kept),
                       (weir_bytes){kept->bytes + kept->key_size, kept->value_size});
    }
    drop_updates(printer);
}

bool weir_printer_finish(weir_printer *printer, weir_error *err)
{
    for (size_t i = 0; i < printer->config->plan->output_count; i++) {
        if (!read_output(printer, i, err))
            return false;
        print_last_updates(printer);
    }
    return flush(printer, err);
}
