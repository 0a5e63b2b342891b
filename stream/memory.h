/* A weir_cluster in memory, with Kafka's transactions, markers, fencing and compaction. */
#ifndef WEIR_STREAM_MEMORY_H
#define WEIR_STREAM_MEMORY_H
#include "base/thread.h"
#include "stream/cluster.h"

/* `cancel` outlives the cluster. Records may be of any size, unless a topic's
 * `max.message.bytes` is set. */
weir_cluster *weir_memory_cluster_new(weir_cancel *cancel);
#endif
