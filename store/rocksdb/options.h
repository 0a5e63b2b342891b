/* The RocksDB options and the block cache that all databases of a processor share. Threads: any. */
#ifndef WEIR_STORE_ROCKSDB_OPTIONS_H
#define WEIR_STORE_ROCKSDB_OPTIONS_H
#include <rocksdb/c.h>

#include "base/error.h"

/* Compaction starts at this many sorted runs. A read may have to look in each of them. */
enum { WEIR_ROCKSDB_USUAL_RUNS = 7 };

typedef struct weir_rocksdb {
    rocksdb_cache_t *block_cache;
    /* The options for opening a database that must exist, and for creating one. */
    rocksdb_options_t *existing;
    rocksdb_options_t *fresh;
    /* The options for writing a save's table file, and for ingesting it. */
    rocksdb_options_t *save;
    rocksdb_envoptions_t *save_file;
    rocksdb_ingestexternalfileoptions_t *ingest;
    rocksdb_readoptions_t *read;
} weir_rocksdb;

weir_rocksdb *weir_rocksdb_new(size_t block_cache_bytes);
void weir_rocksdb_free(weir_rocksdb *rocksdb);
/* The folder must exist. It sets `*family` to the default column family, which a multi-get needs.
 */
rocksdb_t *weir_rocksdb_open(const rocksdb_options_t *options, const char *folder,
                             rocksdb_column_family_handle_t **family, weir_error *err);
/* Accepts NULL. */
void weir_rocksdb_close(rocksdb_t *db, rocksdb_column_family_handle_t *family);

/* Converts the status of a RocksDB call. Returns true if it is NULL. Otherwise it frees the status
 * and sets `err`: to WEIR_ERROR_DISK_FULL, to WEIR_ERROR_FAILED if the system refused access or ran
 * out of another resource, and to WEIR_ERROR_DAMAGED for anything else. */
bool weir_rocksdb_ok(char *status, weir_error *err);
#endif
