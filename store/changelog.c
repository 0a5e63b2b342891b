#include "store/changelog.h"

#include <inttypes.h>

#include "base/hash.h"

enum { VERSION = 1 };

weir_key_prefix weir_changelog_prefix(const weir_id *job_uuid)
{
    weir_key_prefix prefix = {{VERSION}};
    uint8_t hash[sizeof(uint64_t)];
    weir_store_be64(hash, weir_hash(weir_text(job_uuid->text), 0));
    memcpy(prefix.bytes + 1, hash, sizeof prefix.bytes - 1);
    return prefix;
}

weir_bytes weir_changelog_encode(const weir_key_prefix *prefix, weir_bytes key, weir_buffer *buffer)
{
    weir_buffer_set(buffer, (weir_bytes){prefix->bytes, sizeof prefix->bytes});
    weir_buffer_append(buffer, key);
    return weir_buffer_bytes(buffer);
}

bool weir_changelog_decode(const weir_key_prefix *prefix, const weir_record *record,
                           weir_bytes *key, weir_error *err)
{
    const uint8_t *bytes = record->key.data;
    size_t size = sizeof prefix->bytes;
    if (record->key.size < size || memcmp(bytes + 1, prefix->bytes + 1, size - 1) != 0 ||
        bytes[0] < VERSION)
        return weir_error_set(
            err, WEIR_ERROR_FATAL,
            "the record at offset %" PRId64
            " was not written by this job, or is from before the job was reset; "
            "to go on, stop that writer, and drop the store and its changelog with "
            "`weir reset JOB --store NAME`",
            record->offset);
    if (bytes[0] > VERSION)
        return weir_error_set(err, WEIR_ERROR_FATAL,
                              "the record at offset %" PRId64
                              " has format version %d, and this weir knows only %d; upgrade weir",
                              record->offset, bytes[0], VERSION);
    *key = (weir_bytes){bytes + size, record->key.size - size};
    return true;
}
