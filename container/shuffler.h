/* A worker's sending side of one shuffle: it combines records and packs them into frames.
 * Threads: one at a time. */
#ifndef WEIR_CONTAINER_SHUFFLER_H
#define WEIR_CONTAINER_SHUFFLER_H
#include "stream/producer.h"

typedef struct weir_shuffler weir_shuffler;

/* `spec` and `sink` outlive the result. Beyond `memory_bytes` it writes without waiting for a
 * flush. */
weir_shuffler *weir_shuffler_new(const weir_shuffle_spec *spec, weir_sink *sink, int32_t partitions,
                                 size_t memory_bytes);
/* Drops what was not flushed. Accepts NULL. */
void weir_shuffler_free(weir_shuffler *shuffler);

/* A record without a key goes to `home_partition`, modulo the count. */
bool weir_shuffler_send(weir_shuffler *shuffler, const weir_record *record, int32_t home_partition,
                        weir_error *err);
/* Writes all that it holds to the sink. */
bool weir_shuffler_flush(weir_shuffler *shuffler, weir_error *err);
#endif
