#include "container/shuffler.h"

#include "container/combiner.h"
#include "container/frame.h"

/* Half of what a topic takes by default. A larger record gets a frame to itself. */
#define FRAME_BYTES (512 * WEIR_KIB)

struct weir_shuffler {
    const weir_shuffle_spec *spec;
    weir_sink *sink;
    /* For the combiner, and again for the frames. */
    size_t share_bytes;
    weir_combiner *combiner;
    /* One for each partition. */
    weir_buffer *frames;
    int32_t partitions;
    /* Their capacity, in all. */
    size_t frame_bytes;
};

weir_shuffler *weir_shuffler_new(const weir_shuffle_spec *spec, weir_sink *sink, int32_t partitions,
                                 size_t memory_bytes)
{
    weir_shuffler *shuffler = weir_alloc(1, sizeof *shuffler);
    *shuffler = (weir_shuffler){
        .spec = spec,
        .sink = sink,
        .share_bytes = memory_bytes / 2,
        .combiner = spec->combine ? weir_combiner_new(spec) : NULL,
        .frames = weir_alloc((size_t)partitions, sizeof(weir_buffer)),
        .partitions = partitions,
    };
    return shuffler;
}

static void free_frames(weir_shuffler *shuffler)
{
    for (int32_t i = 0; i < shuffler->partitions; i++)
        weir_buffer_free(&shuffler->frames[i]);
    shuffler->frame_bytes = 0;
}

void weir_shuffler_free(weir_shuffler *shuffler)
{
    if (!shuffler)
        return;
    free_frames(shuffler);
    free(shuffler->frames);
    weir_combiner_free(shuffler->combiner);
    free(shuffler);
}

static bool write_frame(weir_shuffler *shuffler, int32_t partition, weir_error *err)
{
    weir_buffer *frame = &shuffler->frames[partition];
    weir_record record = {.value = weir_buffer_bytes(frame)};
    frame->size = 0;
    return !record.value.size || weir_sink_write(shuffler->sink, partition, &record, err);
}

static bool write_frames(weir_shuffler *shuffler, weir_error *err)
{
    for (int32_t i = 0; i < shuffler->partitions; i++)
        if (!write_frame(shuffler, i, err))
            return false;
    return true;
}

static bool pack(weir_shuffler *shuffler, int32_t partition, const weir_record *record,
                 weir_error *err)
{
    weir_buffer *frame = &shuffler->frames[partition];
    if (frame->size + weir_frame_cost(record) > FRAME_BYTES &&
        !write_frame(shuffler, partition, err))
        return false;
    shuffler->frame_bytes -= frame->capacity;
    weir_frame_append(frame, record);
    shuffler->frame_bytes += frame->capacity;
    /* A record too large for the topic is refused now, while it is known which one it is. */
    if (frame->size > FRAME_BYTES && !write_frame(shuffler, partition, err))
        return false;
    if (shuffler->frame_bytes <= shuffler->share_bytes)
        return true;
    bool ok = write_frames(shuffler, err);
    free_frames(shuffler);
    return ok;
}

static bool pack_by_key(void *argument, const weir_record *record, weir_error *err)
{
    weir_shuffler *shuffler = argument;
    return pack(shuffler, weir_partition_of_key(record->key, shuffler->partitions), record, err);
}

bool weir_shuffler_send(weir_shuffler *shuffler, const weir_record *record, int32_t home_partition,
                        weir_error *err)
{
    weir_combiner *combiner = shuffler->combiner;
    if (combiner && (record->value.size != shuffler->spec->value_size || !record->value.data))
        return weir_error_set(err, WEIR_ERROR_FATAL,
                              "shuffle %s combines values of %zu bytes, but the app sent %zu",
                              shuffler->spec->name, shuffler->spec->value_size, record->value.size);
    if (!record->key.data)
        return pack(shuffler, home_partition % shuffler->partitions, record, err);
    if (!combiner || record->key.size > FRAME_BYTES)
        return pack_by_key(shuffler, record, err);
    if (weir_combiner_add(combiner, record->key, record->value.data, record->time_ms) &&
        weir_combiner_size(combiner) > shuffler->share_bytes)
        return weir_combiner_drain(combiner, pack_by_key, shuffler, err);
    return true;
}

bool weir_shuffler_flush(weir_shuffler *shuffler, weir_error *err)
{
    if (shuffler->combiner && !weir_combiner_drain(shuffler->combiner, pack_by_key, shuffler, err))
        return false;
    return write_frames(shuffler, err);
}
