#include "container/budget.h"

#include <sys/resource.h>

#include "base/memory.h"
#include "store/storage.h"

/* Code, thread stacks, and the Kafka and ZooKeeper clients that only coordinate. */
#define FIXED_BYTES (40 * WEIR_MIB)
/* A queue, or half of one, must hold two of Kafka's largest batches. Beyond 32 MiB it gains no
 * speed. */
#define LEAST_QUEUE_BYTES (4 * WEIR_MIB)
#define MOST_QUEUE_BYTES (32 * WEIR_MIB)
/* Each partition's buffers and bookkeeping in the Kafka clients. */
#define TASK_BYTES (16 * WEIR_KIB)

enum { ALLOCATOR_SLACK_DIVISOR = 10, QUEUES_DIVISOR = 4 };

/* A store's RocksDB has six files of its own open, and up to ten tables. Each Kafka client has a
 * socket and a pipe for each broker; these figures allow for about five brokers. */
enum { STORE_FILES = 16, CLIENT_FILES = 24, FIXED_FILES = 160 };

static size_t clamp_queue(size_t bytes)
{
    return WEIR_MIN(WEIR_MAX(bytes, LEAST_QUEUE_BYTES), MOST_QUEUE_BYTES);
}

static bool share_with_queues(const weir_config *config, size_t total, uint32_t task_count,
                              size_t queue, weir_budget *budget)
{
    const weir_plan *plan = config->plan;
    budget->consumer_bytes = queue / budget->consumers;
    budget->producer_bytes = queue;
    budget->shuffle_bytes = plan->shuffle_count ? queue / 2 : 0;
    /* With one input, records wait only for a slow app or a full disk. */
    budget->backlog_bytes = config->input_count > 1 ? queue : queue / 8;
    budget->updater_bytes = clamp_queue(queue / WEIR_STATE_UPDATERS);
    size_t taken = FIXED_BYTES + total / ALLOCATOR_SLACK_DIVISOR + task_count * TASK_BYTES +
                   budget->workers * (2 * queue + budget->shuffle_bytes + budget->backlog_bytes) +
                   WEIR_STATE_UPDATERS * budget->updater_bytes;
    size_t stores = task_count * plan->store_count;
    if (total <= taken + (stores ? weir_storage_least_memory(stores) : 0))
        return false;
    budget->storage_bytes = total - taken;
    return true;
}

static bool share_out(const weir_config *config, size_t total, uint32_t task_count,
                      uint32_t workers, weir_budget *budget)
{
    /* A worker has two queues, and the state updaters together count as one more. */
    size_t queue = clamp_queue(total / QUEUES_DIVISOR / (2 * (size_t)workers + 1));
    budget->workers = workers;
    return share_with_queues(config, total, task_count, queue, budget) ||
           share_with_queues(config, total, task_count, LEAST_QUEUE_BYTES, budget);
}

/* A store opens its files only once it has been saved. Without this check, a job could run well at
 * first and then be unable to restart. */
static bool check_files(const weir_config *config, uint32_t task_count, weir_budget *budget,
                        weir_error *err)
{
    size_t stores = task_count * config->plan->store_count;
    size_t clients = (size_t)budget->workers * (budget->consumers + 1);
    budget->files = FIXED_FILES + clients * CLIENT_FILES + stores * STORE_FILES;
    struct rlimit limit;
    return !stores || getrlimit(RLIMIT_NOFILE, &limit) != 0 || budget->files <= limit.rlim_max ||
           weir_error_set(err, WEIR_ERROR_USAGE,
                          "the limit of %ju open files is too low for %u tasks with %zu stores in "
                          "each: raise it to at least %zu (ulimit -Hn, LimitNOFILE in systemd, or "
                          "--ulimit nofile in Docker)",
                          (uintmax_t)limit.rlim_max, task_count, config->plan->store_count,
                          budget->files);
}

bool weir_budget_plan(const weir_config *config, uint32_t task_count, uint32_t cores,
                      weir_budget *budget, weir_error *err)
{
    /* A second consumer keeps the inputs level in event time (container/worker/run_loop.h). */
    budget->consumers = config->plan->timed.shuffles ? 2 : 1;
    uint32_t workers = config->workers;
    if (!workers) {
        /* By default there are only as many workers as the queues' share can pay for. */
        size_t affordable = config->memory_bytes / QUEUES_DIVISOR / (3 * LEAST_QUEUE_BYTES);
        workers = (uint32_t)WEIR_MAX(WEIR_MIN(WEIR_MIN(cores, task_count), affordable), 1);
    }
    uint32_t fewest = config->workers ? config->workers : 1;
    for (; workers >= fewest; workers--)
        if (share_out(config, config->memory_bytes, task_count, workers, budget))
            return check_files(config, task_count, budget, err);

    size_t least = config->memory_bytes;
    while (!share_out(config, least, task_count, fewest, budget))
        least += WEIR_MIB;
    return weir_error_set(err, WEIR_ERROR_USAGE,
                          "job.container.memory.mb=%zu is too small for %u tasks, %zu stores in "
                          "each and %u workers: set it to at least %zu",
                          config->memory_bytes / WEIR_MIB, task_count, config->plan->store_count,
                          fewest, least / WEIR_MIB);
}
