/* Stores the records of one partition in memory, with its open transactions. */
#include "kafka/memory/log.h"

#include "base/clock.h"
#include "base/memory.h"

/* Segments grow with their log, so that thousands of small partitions stay cheap. */
enum { LEAST_SEGMENT = 1 << 10, MOST_SEGMENT = 1 << 18 };

static int32_t stored_size(weir_bytes bytes)
{
    return bytes.data ? (int32_t)bytes.size : -1;
}

static uint8_t *put_bytes(uint8_t *at, weir_bytes bytes)
{
    return bytes.data ? mempcpy(at, bytes.data, bytes.size) : at;
}

static weir_bytes take_bytes(const uint8_t **at, int32_t size)
{
    if (size < 0)
        return (weir_bytes){0};
    *at += size;
    return (weir_bytes){*at - size, (size_t)size};
}

/* A header is its name with a terminator, its value's size, and its value. */
size_t weir_record_payload_size(const weir_record *record)
{
    size_t size = record->key.size + record->value.size;
    for (size_t i = 0; i < record->header_count; i++)
        size +=
            strlen(record->headers[i].name) + 1 + sizeof(int32_t) + record->headers[i].value.size;
    return size;
}

static void encode_payload(uint8_t *at, const weir_record *record)
{
    at = put_bytes(put_bytes(at, record->key), record->value);
    for (size_t i = 0; i < record->header_count; i++) {
        const weir_header *header = &record->headers[i];
        int32_t size = stored_size(header->value);
        at = mempcpy(at, header->name, strlen(header->name) + 1);
        at = put_bytes(mempcpy(at, &size, sizeof size), header->value);
    }
}

void weir_entry_decode(const weir_log_entry *entry, weir_record *record, weir_header *headers)
{
    const uint8_t *at = (const uint8_t *)(entry + 1);
    record->key = take_bytes(&at, entry->key_size);
    record->value = take_bytes(&at, entry->value_size);
    record->headers = entry->header_count ? headers : NULL;
    record->header_count = entry->header_count;
    record->time_ms = entry->time_ms;
    record->offset = entry->offset;
    for (size_t i = 0; i < entry->header_count; i++) {
        int32_t size;
        headers[i].name = (const char *)at;
        at += strlen(headers[i].name) + 1;
        memcpy(&size, at, sizeof size);
        at += sizeof size;
        headers[i].value = take_bytes(&at, size);
    }
}

/* A busy log makes and frees a hundred megabytes of these in a second. */
static bool is_mapped(size_t capacity)
{
    return capacity >= MOST_SEGMENT;
}

void weir_segment_release(weir_log_segment *segment)
{
    if (!segment || --segment->holders)
        return;
    if (is_mapped(segment->capacity))
        weir_unmap_memory(segment, sizeof *segment + segment->capacity);
    else
        free(segment);
}

__attribute__((noinline)) static weir_log_segment *add_segment(weir_partition_log *log,
                                                               size_t needed)
{
    size_t usual = WEIR_MIN(WEIR_MAX(log->bytes, LEAST_SEGMENT), MOST_SEGMENT);
    size_t capacity = WEIR_MAX(usual, needed);
    size_t size = sizeof(weir_log_segment) + capacity;
    weir_log_segment *segment =
        is_mapped(capacity) ? weir_map_memory(size) : weir_resize(NULL, 1, size);
    *segment = (weir_log_segment){.holders = 1, .serial = ++log->last_serial, .capacity = capacity};
    log->segments = weir_reserve(log->segments, &log->segment_capacity, log->segment_count + 1,
                                 sizeof(weir_log_segment *));
    log->segments[log->segment_count++] = segment;
    return segment;
}

/* Returns where its payload goes. */
static uint8_t *add_entry(weir_partition_log *log, const weir_log_entry *head)
{
    weir_log_segment *segment = log->segment_count ? log->segments[log->segment_count - 1] : NULL;
    if (!segment || head->size > segment->capacity - segment->size)
        segment = add_segment(log, head->size);
    weir_log_entry *entry = weir_segment_entry(segment, segment->size);
    *entry = *head;
    segment->size += head->size;
    segment->end_offset = head->offset + 1;
    log->bytes += head->size;
    return (uint8_t *)(entry + 1);
}

static size_t find_transaction(const weir_partition_log *log, uint32_t writer)
{
    size_t i = 0;
    while (i < log->transaction_count && log->transactions[i].writer != writer)
        i++;
    return i;
}

bool weir_partition_log_append(weir_partition_log *log, const weir_record *record, uint32_t writer)
{
    const size_t alignment = _Alignof(weir_log_entry);
    size_t size = sizeof(weir_log_entry) + weir_record_payload_size(record);
    weir_log_entry head = {
        .offset = log->high++,
        .time_ms = record->time_ms ? record->time_ms : weir_wall_ms(),
        .size = (uint32_t)((size + alignment - 1) / alignment * alignment),
        .key_size = stored_size(record->key),
        .value_size = stored_size(record->value),
        .header_count = (uint32_t)record->header_count,
        .writer = writer,
    };
    encode_payload(add_entry(log, &head), record);
    if (!writer || find_transaction(log, writer) < log->transaction_count)
        return false;
    log->transactions = weir_reserve(log->transactions, &log->transaction_capacity,
                                     log->transaction_count + 1, sizeof *log->transactions);
    log->transactions[log->transaction_count++] = (weir_log_transaction){writer, head.offset};
    return true;
}

static void mark_aborted(weir_partition_log *log, weir_log_transaction transaction)
{
    size_t first = weir_partition_log_find(log, transaction.first_offset);
    for (size_t i = first; i < log->segment_count; i++) {
        for (size_t at = 0; at < log->segments[i]->size;) {
            weir_log_entry *entry = weir_segment_entry(log->segments[i], at);
            if (entry->offset >= transaction.first_offset && entry->writer == transaction.writer)
                entry->aborted = true;
            at += entry->size;
        }
    }
}

void weir_partition_log_end(weir_partition_log *log, uint32_t writer, bool commit)
{
    size_t i = find_transaction(log, writer);
    if (i == log->transaction_count)
        return;
    if (!commit)
        mark_aborted(log, log->transactions[i]);
    log->transaction_count--;
    memmove(&log->transactions[i], &log->transactions[i + 1],
            (log->transaction_count - i) * sizeof *log->transactions);
    log->high++;
}

int64_t weir_partition_log_stable(const weir_partition_log *log)
{
    return log->transaction_count ? WEIR_MAX(log->transactions[0].first_offset, log->low)
                                  : log->high;
}

size_t weir_partition_log_find(const weir_partition_log *log, int64_t offset)
{
    size_t from = 0;
    for (size_t to = log->segment_count; from < to;) {
        size_t middle = from + (to - from) / 2;
        if (log->segments[middle]->end_offset > offset)
            to = middle;
        else
            from = middle + 1;
    }
    return from;
}

void weir_partition_log_purge(weir_partition_log *log, int64_t low)
{
    log->low = WEIR_MAX(log->low, low);
    size_t gone = weir_partition_log_find(log, log->low);
    if (!gone)
        return;
    for (size_t i = 0; i < gone; i++) {
        log->bytes -= log->segments[i]->size;
        weir_segment_release(log->segments[i]);
    }
    log->segment_count -= gone;
    memmove(log->segments, log->segments + gone, log->segment_count * sizeof(weir_log_segment *));
}

void weir_partition_log_filter(weir_partition_log *log,
                               bool (*keep)(void *context, const weir_log_entry *entry,
                                            weir_log_entry *head),
                               void *context)
{
    weir_log_segment **old = log->segments;
    size_t old_count = log->segment_count;
    log->segments = NULL;
    log->segment_count = log->segment_capacity = log->bytes = 0;
    for (size_t i = 0; i < old_count; i++) {
        for (size_t at = 0; at < old[i]->size;) {
            const weir_log_entry *entry = weir_segment_entry(old[i], at);
            weir_log_entry head = *entry;
            if (keep(context, entry, &head))
                memcpy(add_entry(log, &head), entry + 1, entry->size - sizeof *entry);
            at += entry->size;
        }
    }
    /* Only now, as `keep` may look at any entry. */
    for (size_t i = 0; i < old_count; i++)
        weir_segment_release(old[i]);
    free(old);
}

void weir_partition_log_clear(weir_partition_log *log)
{
    for (size_t i = 0; i < log->segment_count; i++)
        weir_segment_release(log->segments[i]);
    free(log->segments);
    free(log->transactions);
    *log = (weir_partition_log){0};
}
