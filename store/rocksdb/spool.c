/* The spool is a RocksDB database with small buffers and no write-ahead log. */
#include "store/rocksdb/spool.h"

#include "base/files.h"
#include "store/rocksdb/options.h"

#define WRITE_BUFFER_BYTES (4 * WEIR_MIB)
#define CACHE_BYTES WEIR_MIB

/* It is read only once, so it can let more sorted runs pile up than a store does. */
enum { RUNS = 16 };

struct weir_spool {
    weir_rocksdb *shared;
    rocksdb_writeoptions_t *write;
    rocksdb_t *database;
    rocksdb_column_family_handle_t *family;
};

weir_spool *weir_spool_new(const char *folder, weir_error *err)
{
    weir_spool *spool = weir_alloc(1, sizeof *spool);
    spool->shared = weir_rocksdb_new(CACHE_BYTES);
    rocksdb_options_t *options = spool->shared->fresh;
    rocksdb_options_set_write_buffer_size(options, WRITE_BUFFER_BYTES);
    rocksdb_options_set_level0_file_num_compaction_trigger(options, RUNS);
    rocksdb_options_set_level0_slowdown_writes_trigger(options, 2 * RUNS);
    spool->write = rocksdb_writeoptions_create();
    rocksdb_writeoptions_disable_WAL(spool->write, true);
    if (weir_make_folders(folder, err))
        spool->database = weir_rocksdb_open(options, folder, &spool->family, err);
    if (spool->database)
        return spool;
    weir_spool_free(spool);
    return NULL;
}

void weir_spool_free(weir_spool *spool)
{
    if (!spool)
        return;
    weir_rocksdb_close(spool->database, spool->family);
    rocksdb_writeoptions_destroy(spool->write);
    weir_rocksdb_free(spool->shared);
    free(spool);
}

bool weir_spool_put(weir_spool *spool, weir_bytes key, weir_bytes value, weir_error *err)
{
    char *status = NULL;
    if (value.data)
        rocksdb_put(spool->database, spool->write, key.data, key.size, value.data, value.size,
                    &status);
    else
        rocksdb_delete(spool->database, spool->write, key.data, key.size, &status);
    return weir_rocksdb_ok(status, err);
}

bool weir_spool_visit(weir_spool *spool, void (*visit)(void *context, weir_bytes value),
                      void *context, weir_error *err)
{
    rocksdb_iterator_t *at = rocksdb_create_iterator(spool->database, spool->shared->read);
    for (rocksdb_iter_seek_to_first(at); rocksdb_iter_valid(at); rocksdb_iter_next(at)) {
        weir_bytes value;
        value.data = rocksdb_iter_value(at, &value.size);
        visit(context, value);
    }
    char *status = NULL;
    rocksdb_iter_get_error(at, &status);
    rocksdb_iter_destroy(at);
    return weir_rocksdb_ok(status, err);
}
