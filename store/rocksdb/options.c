#include "store/rocksdb/options.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    COMPACTION_THREADS = 2,
    BLOOM_BITS_PER_KEY = 8,
    /* The lowest limit that RocksDB accepts. It uses ten of these for table files. */
    OPEN_FILES = 20,
    /* The log level at which nothing is written once a database is open. */
    HEADER_LEVEL = 5,
    CACHE_SHARD_BITS = 3,
    SPACE_TO_OPEN = 1 << 20,
};

/* Partitions the index and the Bloom filters into blocks that live in the shared cache. That keeps
 * them within the memory budget, and lets a database open without reading them. */
static void set_table_format(rocksdb_options_t *options, rocksdb_cache_t *cache)
{
    rocksdb_block_based_table_options_t *table = rocksdb_block_based_options_create();
    rocksdb_block_based_options_set_block_cache(table, cache);
    rocksdb_block_based_options_set_filter_policy(
        table, rocksdb_filterpolicy_create_bloom_full(BLOOM_BITS_PER_KEY));
    rocksdb_block_based_options_set_index_type(
        table, rocksdb_block_based_table_index_type_two_level_index_search);
    rocksdb_block_based_options_set_partition_filters(table, true);
    rocksdb_block_based_options_set_cache_index_and_filter_blocks(table, true);
    rocksdb_block_based_options_set_pin_top_level_index_and_filter(table, true);
    rocksdb_options_set_block_based_table_factory(options, table);
    rocksdb_block_based_options_destroy(table);
    rocksdb_options_set_compression(options, rocksdb_no_compression);
}

/* Chooses universal compaction. Every save's file spans the whole key range, so levelled compaction
 * would rewrite far more data. */
static void set_compaction(rocksdb_options_t *options)
{
    rocksdb_universal_compaction_options_t *universal =
        rocksdb_universal_compaction_options_create();
    rocksdb_universal_compaction_options_set_size_ratio(universal, 20);
    rocksdb_options_set_universal_compaction_options(options, universal);
    rocksdb_universal_compaction_options_destroy(universal);
    rocksdb_options_set_compaction_style(options, rocksdb_universal_compaction);
    rocksdb_options_set_level0_file_num_compaction_trigger(options, WEIR_ROCKSDB_USUAL_RUNS);
    rocksdb_options_set_target_file_size_base(options, 1024 * WEIR_MIB);
    rocksdb_options_set_max_background_compactions(options, COMPACTION_THREADS);
    rocksdb_options_set_max_background_flushes(options, 1);
    rocksdb_options_set_bottommost_compression(options, rocksdb_lz4_compression);
}

/* Keeps each database's memory and file descriptors low, as a processor may open a hundred. */
static void set_small_footprint(rocksdb_options_t *options)
{
    rocksdb_options_set_write_buffer_size(options, 64 * WEIR_KIB);
    rocksdb_options_set_max_open_files(options, OPEN_FILES);
    rocksdb_options_set_table_cache_numshardbits(options, 0);
    rocksdb_options_set_max_file_opening_threads(options, 1);
    rocksdb_options_set_skip_stats_update_on_db_open(options, true);
    rocksdb_options_set_manifest_preallocation_size(options, 64 * WEIR_KIB);
    rocksdb_options_set_max_manifest_file_size(options, WEIR_MIB);
    rocksdb_options_set_writable_file_max_buffer_size(options, 64 * WEIR_KIB);
    rocksdb_options_set_info_log_level(options, HEADER_LEVEL);
    rocksdb_options_set_keep_log_file_num(options, 1);
    rocksdb_options_set_stats_dump_period_sec(options, 0);
    rocksdb_options_set_stats_persist_period_sec(options, 0);
}

static rocksdb_cache_t *new_block_cache(size_t bytes)
{
    rocksdb_lru_cache_options_t *options = rocksdb_lru_cache_options_create();
    rocksdb_lru_cache_options_set_capacity(options, bytes);
    rocksdb_lru_cache_options_set_num_shard_bits(options, CACHE_SHARD_BITS);
    rocksdb_cache_t *cache = rocksdb_cache_create_lru_opts(options);
    rocksdb_lru_cache_options_destroy(options);
    return cache;
}

weir_rocksdb *weir_rocksdb_new(size_t block_cache_bytes)
{
    weir_rocksdb *rocksdb = weir_alloc(1, sizeof *rocksdb);
    rocksdb->block_cache = new_block_cache(block_cache_bytes);
    rocksdb->save = rocksdb_options_create();
    set_table_format(rocksdb->save, rocksdb->block_cache);
    rocksdb->existing = rocksdb_options_create_copy(rocksdb->save);
    set_compaction(rocksdb->existing);
    set_small_footprint(rocksdb->existing);
    rocksdb->fresh = rocksdb_options_create_copy(rocksdb->existing);
    rocksdb_options_set_create_if_missing(rocksdb->fresh, true);
    rocksdb->save_file = rocksdb_envoptions_create();
    rocksdb->ingest = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(rocksdb->ingest, true);
    rocksdb->read = rocksdb_readoptions_create();
    return rocksdb;
}

void weir_rocksdb_free(weir_rocksdb *rocksdb)
{
    rocksdb_readoptions_destroy(rocksdb->read);
    rocksdb_ingestexternalfileoptions_destroy(rocksdb->ingest);
    rocksdb_envoptions_destroy(rocksdb->save_file);
    rocksdb_options_destroy(rocksdb->fresh);
    rocksdb_options_destroy(rocksdb->existing);
    rocksdb_options_destroy(rocksdb->save);
    rocksdb_cache_destroy(rocksdb->block_cache);
    free(rocksdb);
}

/* Classifies an error by its text, which is all that the C API gives. The text of a failed system
 * call contains the message of strerror. */
static weir_error_kind kind_of(const char *status)
{
    static const struct {
        int code;
        weir_error_kind kind;
    } causes[] = {
        {ENOSPC, WEIR_ERROR_DISK_FULL}, {EDQUOT, WEIR_ERROR_DISK_FULL},
        {EFBIG, WEIR_ERROR_DISK_FULL},  {EACCES, WEIR_ERROR_FAILED},
        {EPERM, WEIR_ERROR_FAILED},     {EROFS, WEIR_ERROR_FAILED},
        {EMFILE, WEIR_ERROR_FAILED},    {ENFILE, WEIR_ERROR_FAILED},
        {ENOMEM, WEIR_ERROR_FAILED},    {ENOLCK, WEIR_ERROR_FAILED},
        {EAGAIN, WEIR_ERROR_FAILED},
    };
    for (size_t i = 0; i < WEIR_COUNT(causes); i++) {
        char reason[128];
        if (strstr(status, strerror_r(causes[i].code, reason, sizeof reason)))
            return causes[i].kind;
    }
    return WEIR_ERROR_DAMAGED;
}

bool weir_rocksdb_ok(char *status, weir_error *err)
{
    if (!status)
        return true;
    weir_error_set(err, kind_of(status), "%s", status);
    rocksdb_free(status);
    return false;
}

static bool check_space(const char *folder, weir_error *err)
{
    char *path = weir_format("%s/weir-probe", folder);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int code = file < 0 ? errno : posix_fallocate(file, 0, SPACE_TO_OPEN);
    if (file >= 0) {
        unlink(path);
        close(file);
    }
    free(path);
    char reason[128];
    const char *text = strerror_r(code, reason, sizeof reason);
    return code == 0 || weir_error_set(err, kind_of(text), "%s", text);
}

/* Checks for free space before opening. A RocksDB that is built with assertions, as Debian's is,
 * aborts if it writes to its LOG file after an earlier write to it failed, and the C API cannot
 * turn that file off. HEADER_LEVEL keeps the file silent once the database is open. */
rocksdb_t *weir_rocksdb_open(const rocksdb_options_t *options, const char *folder,
                             rocksdb_column_family_handle_t **family, weir_error *err)
{
    if (!check_space(folder, err))
        return NULL;
    char *status = NULL;
    rocksdb_t *db = rocksdb_open_column_families(options, folder, 1, (const char *[]){"default"},
                                                 &options, family, &status);
    return weir_rocksdb_ok(status, err) ? db : NULL;
}

void weir_rocksdb_close(rocksdb_t *db, rocksdb_column_family_handle_t *family)
{
    if (!db)
        return;
    rocksdb_column_family_handle_destroy(family);
    rocksdb_close(db);
}
