/* Many shuffled records packed into one Kafka record. docs/formats/shuffle-frame.md has the form.
 */
#ifndef WEIR_CONTAINER_FRAME_H
#define WEIR_CONTAINER_FRAME_H
#include "base/bytes.h"
#include "base/error.h"

/* At least what the record adds to a frame. */
size_t weir_frame_cost(const weir_record *record);
/* An empty buffer becomes a new frame. */
void weir_frame_append(weir_buffer *frame, const weir_record *record);

/* Starts as zeros, and may be opened on one frame after another. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    /* What each record is said to come from. */
    weir_record origin;
    weir_header *headers;
    size_t header_capacity;
} weir_frame_reader;

/* These two give WEIR_ERROR_FATAL for a malformed frame, or one of a later version. */
bool weir_frame_open(weir_frame_reader *reader, const weir_record *frame, weir_error *err);
/* Gives the next records; none at the end. They point into the frame, and their headers are valid
 * until the next call. */
bool weir_frame_read(weir_frame_reader *reader, weir_record *records, size_t capacity,
                     size_t *count, weir_error *err);
void weir_frame_reader_free(weir_frame_reader *reader);
#endif
