#include "cli/local/rows.h"

#include <assert.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/local/grid.h"
#include "formats/json/codec.h"
#include "formats/row/row.h"
#include "sql/expr/cast.h"
#include "store/rocksdb/spool.h"

/* A spooled row has its output's index and its sign before it. */
enum { SPOOLED_OUTPUT, SPOOLED_SIGN, SPOOLED_ROW };

typedef struct {
    const weir_sql_port *port;
    /* The columns that are shown, which are all but the virtual ones, and their places in a row. */
    weir_type shown;
    size_t *places;
    const weir_codec *json;
    /* NULL unless the rows go to a terminal. */
    weir_grid *grid;
} output;

struct weir_row_printer {
    FILE *to;
    bool changes;
    weir_zone zone;
    output *outputs;
    size_t output_count;
    /* The grid that was given the last row. */
    weir_grid *grid;
    const char *folder;
    weir_spool *spool;
    /* While the spool is visited: the last row, and how many copies of it there are so far. */
    weir_buffer held;
    int64_t copies;
    weir_arena arena;
    weir_arena scratch;
};

static bool is_virtual(const weir_sql_port *port, const char *name)
{
    const weir_ast_table *table = port->connector ? port->connector->table : NULL;
    for (size_t i = 0; table && i < table->column_count; i++)
        if (strcmp(table->columns[i].name.text, name) == 0)
            return table->columns[i].is_virtual;
    return false;
}

static const char *name_of(const weir_sql_port *port)
{
    return port->connector ? port->connector->table->name.text : port->name;
}

static void prepare(weir_row_printer *self, output *out, const weir_sql_port *port)
{
    size_t width = port->row->field_count;
    weir_row_field *fields = weir_arena_array(&self->arena, width, sizeof *fields);
    *out = (output){port,
                    {WEIR_TYPE_ROW, .fields = fields},
                    .places = weir_arena_array(&self->arena, width, sizeof(size_t))};
    for (size_t i = 0; i < width; i++) {
        if (is_virtual(port, port->row->fields[i].name))
            continue;
        out->places[out->shown.field_count] = i;
        fields[out->shown.field_count++] = port->row->fields[i];
    }
    out->json = weir_json_codec_for_people(&self->arena, &out->shown);
    if (!isatty(fileno(self->to)))
        return;
    out->grid = weir_grid_new(self->to, self->output_count > 1 ? name_of(port) : NULL);
    if (self->changes && port->updates)
        weir_grid_add_column(out->grid, "op", false);
    for (size_t i = 0; i < out->shown.field_count; i++)
        weir_grid_add_column(out->grid, fields[i].name, weir_type_is_number(fields[i].type));
}

weir_row_printer *weir_row_printer_new(const weir_sql_job *job, const char *folder, bool changes,
                                       FILE *to)
{
    weir_row_printer *self = weir_alloc(1, sizeof *self);
    *self = (weir_row_printer){to, changes, .output_count = job->output_count, .folder = folder};
    if (job->script.time_zone)
        weir_zone_find(weir_text(job->script.time_zone), &self->zone);
    self->outputs = weir_arena_array(&self->arena, job->output_count, sizeof *self->outputs);
    for (size_t i = 0; i < job->output_count; i++)
        prepare(self, &self->outputs[i], &job->outputs[i]);
    return self;
}

void weir_row_printer_free(weir_row_printer *printer)
{
    if (!printer)
        return;
    for (size_t i = 0; i < printer->output_count; i++)
        weir_grid_free(printer->outputs[i].grid);
    weir_spool_free(printer->spool);
    weir_buffer_free(&printer->held);
    weir_arena_free(&printer->scratch);
    weir_arena_free(&printer->arena);
    free(printer);
}

/* ---- Printing ---- */

static weir_value *decode(weir_row_printer *self, const output *out, weir_bytes bytes)
{
    weir_arena_clear(&self->scratch);
    weir_value *row = weir_values_new(&self->scratch, out->port->row->field_count);
    bool ok = weir_row_decode(&self->scratch, out->port->row, bytes, row);
    assert(ok);
    return row;
}

static void print_cells(weir_row_printer *self, const output *out, const char *sign,
                        const weir_value *row)
{
    if (self->grid && self->grid != out->grid)
        weir_grid_end(self->grid);
    self->grid = out->grid;
    if (sign)
        weir_grid_add_cell(out->grid, weir_text(sign));
    for (size_t i = 0; i < out->shown.field_count; i++)
        weir_grid_add_cell(out->grid,
                           row[i].null ? weir_text("NULL")
                                       : weir_value_text(&self->scratch, out->shown.fields[i].type,
                                                         row[i], self->zone));
}

/* `sign` may be NULL. */
static void print_row(weir_row_printer *self, const output *out, const char *sign, weir_bytes bytes)
{
    weir_value *row = decode(self, out, bytes);
    for (size_t i = 0; i < out->shown.field_count; i++)
        row[i] = row[out->places[i]];
    if (out->grid) {
        print_cells(self, out, sign, row);
        return;
    }
    weir_bytes text;
    out->json->encode(out->json, &(weir_codec_call){.arena = &self->scratch},
                      (weir_change){.added = row}, &text);
    if (self->output_count > 1)
        fprintf(self->to, "%s\t", name_of(out->port));
    if (sign)
        fprintf(self->to, "%s\t", sign);
    fwrite_unlocked(text.data, 1, text.size, self->to);
    putc_unlocked('\n', self->to);
}

/* ---- Rows that wait for the end ---- */

/* The key sorts the changes of an updating output by their rows, and other rows by their offsets.
 */
static bool keep(weir_row_printer *self, size_t index, const weir_record *record, weir_error *err)
{
    const output *out = &self->outputs[index];
    weir_buffer *both = &self->held;
    both->size = 0;
    *weir_buffer_extend(both, 1) = (uint8_t)index;
    weir_buffer_append(both, record->key);
    weir_buffer_append(both, record->value);
    size_t value_size = both->size;
    *weir_buffer_extend(both, 1) = (uint8_t)index;
    if (out->port->updates) {
        const weir_value *row = decode(self, out, record->value);
        weir_buffer_append(both, weir_key_encode(&self->scratch, out->port->row, NULL, row));
        weir_buffer_append(both, record->value);
    }
    weir_store_be64(weir_buffer_extend(both, sizeof(uint64_t)), (uint64_t)record->offset);
    if (!self->spool)
        self->spool = weir_spool_new(self->folder, err);
    return (self->spool &&
            weir_spool_put(self->spool,
                           (weir_bytes){both->data + value_size, both->size - value_size},
                           (weir_bytes){both->data, value_size}, err)) ||
           weir_error_wrap(err, "keep results in %s", self->folder);
}

static weir_bytes row_of(weir_bytes spooled)
{
    return (weir_bytes){(const uint8_t *)spooled.data + SPOOLED_ROW, spooled.size - SPOOLED_ROW};
}

static void print_held(weir_row_printer *self)
{
    for (; self->copies > 0; self->copies--)
        print_row(self, &self->outputs[self->held.data[SPOOLED_OUTPUT]], NULL,
                  row_of(weir_buffer_bytes(&self->held)));
    self->copies = 0;
}

static void count_copy(void *context, weir_bytes spooled)
{
    weir_row_printer *self = context;
    const uint8_t *bytes = spooled.data;
    if (!self->copies || self->held.data[SPOOLED_OUTPUT] != bytes[SPOOLED_OUTPUT] ||
        !weir_bytes_equal(row_of(spooled), row_of(weir_buffer_bytes(&self->held)))) {
        print_held(self);
        weir_buffer_set(&self->held, spooled);
    }
    self->copies += bytes[SPOOLED_SIGN] == '+' ? 1 : -1;
}

/* ---- All rows ---- */

bool weir_row_printer_take(weir_row_printer *printer, size_t output_index,
                           const weir_record *record, weir_error *err)
{
    const output *out = &printer->outputs[output_index];
    if (!printer->changes && (output_index || out->port->updates))
        return keep(printer, output_index, record, err);
    const char *sign = weir_starts_with(record->key, "+") ? "+" : "-";
    print_row(printer, out, out->port->updates ? sign : NULL, record->value);
    return true;
}

void weir_row_printer_poll(weir_row_printer *printer)
{
    if (printer->grid)
        weir_grid_poll(printer->grid);
}

bool weir_row_printer_finish(weir_row_printer *printer, weir_error *err)
{
    if (printer->spool && !weir_spool_visit(printer->spool, count_copy, printer, err))
        return false;
    print_held(printer);
    /* If there were no rows at all, the columns' names show that. */
    weir_grid *last = printer->grid ? printer->grid : printer->outputs[0].grid;
    if (last)
        weir_grid_end(last);
    return true;
}
