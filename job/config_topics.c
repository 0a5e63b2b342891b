#include <stdio.h>

#include "base/bytes.h"
#include "job/config_parts.h"

#define NAME_RULE "ASCII letters, digits, '.', '_' or '-'"

enum { TOPIC_LIMIT = WEIR_TOPIC_SIZE - 1, JOB_NAME_LIMIT = 200 };

typedef enum { ROLE_OWN, ROLE_INPUT, ROLE_OUTPUT, ROLE_CHANGELOG } topic_role;

typedef struct {
    const char *topic;
    topic_role role;
    /* NULL if weir made the name up. */
    const weir_entry *entry;
} topic_use;

typedef struct {
    weir_config *config;
    const weir_entries *entries;
    bool local;
    /* The job's one system; null until something names it. */
    weir_bytes system;
    topic_use uses[WEIR_LIST_LIMIT + 3 * WEIR_PLAN_LIMIT + 2];
    size_t use_count;
} builder;

/* ---- The system ---- */

static bool is_the_system(const builder *build, weir_bytes name)
{
    return !build->system.data || weir_bytes_equal(build->system, name);
}

static void read_system(builder *build)
{
    const weir_entries *entries = build->entries;
    const weir_entry *servers = weir_config_servers(entries);
    if (!servers)
        return;
    build->system = servers->match.system;
    for (const weir_entry *entry = entries->items; entry < entries->items + entries->count;
         entry++) {
        weir_key_id id = entry->match.id;
        bool in_value = id == WEIR_KEY_DEFAULT_SYSTEM || id == WEIR_KEY_STREAM_SYSTEM;
        weir_bytes name = in_value && entry->value ? weir_text(entry->value) : entry->match.system;
        if (name.data && !is_the_system(build, name))
            weir_entry_refuse(entries, entry,
                              "this is a second system, but a transaction cannot span clusters; "
                              "use %.*s throughout",
                              (int)build->system.size, (const char *)build->system.data);
    }
}

/* ---- Names ---- */

static void read_job_name(builder *build)
{
    const weir_entries *entries = build->entries;
    const char *parts[] = {[WEIR_KEY_JOB_NAME] = "local", [WEIR_KEY_JOB_ID] = "1"};
    if (!build->local && !weir_entries_find(entries, WEIR_KEY_JOB_NAME, NULL))
        weir_problem(entries->problems, WEIR_WHOLE_FILE,
                     "job.name is missing; add job.name=NAME, with a name that no other job has");
    for (weir_key_id id = WEIR_KEY_JOB_NAME; id <= WEIR_KEY_JOB_ID; id++) {
        const weir_entry *entry = weir_entries_find(entries, id, NULL);
        if (!entry || !entry->value)
            continue;
        if (weir_is_plain_name(entry->value, SIZE_MAX))
            parts[id] = entry->value;
        else
            weir_entry_refuse(entries, entry, "it becomes part of topic names; use " NAME_RULE);
    }
    build->config->name = weir_format("%s-%s", parts[WEIR_KEY_JOB_NAME], parts[WEIR_KEY_JOB_ID]);
}

/* The job's name also begins transactional ids and names a folder, hence a limit of its own. */
static void check_name_length(const builder *build)
{
    size_t size = strlen(build->config->name);
    size_t limit = JOB_NAME_LIMIT;
    for (const topic_use *use = build->uses; use < build->uses + build->use_count; use++)
        if (!use->entry && use->role != ROLE_INPUT && use->role != ROLE_OUTPUT)
            limit = WEIR_MIN(limit, TOPIC_LIMIT - (strlen(use->topic) - size));
    const weir_entry *name = weir_entries_find(build->entries, WEIR_KEY_JOB_NAME, NULL);
    if (size > limit)
        weir_problem(build->entries->problems, name ? name->line : WEIR_WHOLE_FILE,
                     "job.name and job.id are too long for the job's topic names; shorten them "
                     "to %zu characters together",
                     limit - 1);
}

/* ---- Topics ---- */

static char *use_topic(builder *build, char *topic, topic_role role, const weir_entry *entry)
{
    if (topic)
        build->uses[build->use_count++] = (topic_use){topic, role, entry};
    return topic;
}

/* What to call a topic in a message about `entry`. */
static const char *quoted(const weir_entry *entry, const char *topic)
{
    return weir_entry_is_quotable(entry) && strlen(topic) <= TOPIC_LIMIT ? topic : "TOPIC";
}

/* The topic of "SYSTEM.TOPIC", or NULL. */
static char *parse_stream(builder *build, const weir_entry *entry, const char *stream)
{
    const char *dot = strchr(stream, '.');
    const char *topic = dot ? dot + 1 : stream;
    weir_bytes system = build->system.data ? build->system : weir_text("kafka");
    bool has_default =
        build->local || weir_entries_find(build->entries, WEIR_KEY_DEFAULT_SYSTEM, NULL);
    if (!weir_is_plain_name(topic, TOPIC_LIMIT))
        weir_entry_refuse(build->entries, entry,
                          "\"%s\" is no topic name; use 1 to %d " NAME_RULE "%s",
                          quoted(entry, topic), TOPIC_LIMIT,
                          entry->match.id == WEIR_KEY_INPUTS ? ", and commas between inputs" : "");
    else if (!dot && !has_default)
        weir_entry_refuse(build->entries, entry, "the system is missing; write %.*s.%s",
                          (int)system.size, (const char *)system.data, quoted(entry, topic));
    else if (dot && !is_the_system(build, (weir_bytes){stream, (size_t)(dot - stream)}))
        weir_entry_refuse(build->entries, entry,
                          "the part before the first dot must be the job's one system, as a "
                          "transaction cannot span clusters; write %.*s.%s if the topic has dots",
                          (int)system.size, (const char *)system.data, quoted(entry, stream));
    else
        return weir_copy_text(topic);
    return NULL;
}

static void add_input(builder *build, char *topic, const weir_entry *entry)
{
    weir_config *config = build->config;
    if (topic)
        config->inputs[config->input_count++].topic = use_topic(build, topic, ROLE_INPUT, entry);
}

static void read_inputs(builder *build)
{
    const weir_entry *entry = weir_entries_find(build->entries, WEIR_KEY_INPUTS, NULL);
    size_t count = 0;
    char **streams = entry && entry->value ? weir_entry_list(build->entries, entry, &count) : NULL;
    build->config->inputs = weir_alloc(WEIR_MAX(count, 1), sizeof(weir_input_config));
    for (size_t i = 0; i < count; i++)
        add_input(build, parse_stream(build, entry, streams[i]), entry);
    weir_texts_free(streams, count);
    if (!entry && build->local)
        add_input(build, weir_copy_text("input"), NULL);
    else if (!entry)
        weir_problem(build->entries->problems, WEIR_WHOLE_FILE,
                     "task.inputs is missing; add task.inputs=SYSTEM.TOPIC, such as kafka.lines");
}

static char *output_topic(builder *build, const char *name, const weir_entry *entry)
{
    char key[WEIR_TOPIC_SIZE];
    weir_key_match match;
    snprintf(key, sizeof key, "app.%s", name);
    if (!weir_key_find(key, &match) || match.id != WEIR_KEY_OUTPUT)
        weir_problem(build->entries->problems, WEIR_WHOLE_FILE,
                     "the app has an output named %s, but %s means something else; rename the "
                     "output",
                     name, key);
    else if (entry)
        return entry->value ? parse_stream(build, entry, entry->value) : NULL;
    else if (build->local)
        return weir_copy_text(name);
    else
        weir_problem(build->entries->problems, WEIR_WHOLE_FILE,
                     "%s is missing; add %s=SYSTEM.TOPIC, the topic that the app writes to", key,
                     key);
    return NULL;
}

static void read_outputs(builder *build)
{
    const weir_plan *plan = build->config->plan;
    build->config->output_topics = weir_alloc(plan->output_count, sizeof(char *));
    for (size_t i = 0; i < plan->output_count; i++) {
        const char *name = plan->outputs[i].name;
        const weir_entry *entry = weir_entries_find(build->entries, WEIR_KEY_OUTPUT, name);
        build->config->output_topics[i] =
            use_topic(build, output_topic(build, name, entry), ROLE_OUTPUT, entry);
    }
}

static void refuse_unless_declared(const builder *build, const weir_entry *entry)
{
    const weir_plan *plan = build->config->plan;
    weir_buffer names = {0};
    bool declared = false;
    for (size_t i = 0; i < plan->store_count; i++) {
        declared |= weir_bytes_equal(entry->match.name, weir_text(plan->stores[i].name));
        weir_buffer_append(&names, weir_text(i ? ", " : ", or name one of: "));
        weir_buffer_append(&names, weir_text(plan->stores[i].name));
    }
    if (!declared)
        weir_entry_refuse(build->entries, entry, "app %s has no such store; remove the key%.*s",
                          plan->app->name, (int)names.size,
                          (const char *)weir_buffer_bytes(&names).data);
    weir_buffer_free(&names);
}

static void read_stores(builder *build)
{
    const weir_entries *entries = build->entries;
    weir_config *config = build->config;
    for (const weir_entry *entry = entries->items; entry < entries->items + entries->count; entry++)
        if (entry->match.id == WEIR_KEY_STORE_TTL_MS || entry->match.id == WEIR_KEY_STORE_CHANGELOG)
            refuse_unless_declared(build, entry);
    config->stores = weir_alloc(config->plan->store_count, sizeof *config->stores);
    for (size_t i = 0; i < config->plan->store_count; i++) {
        const char *name = config->plan->stores[i].name;
        const weir_entry *entry = weir_entries_find(entries, WEIR_KEY_STORE_CHANGELOG, name);
        char *topic = entry && entry->value ? parse_stream(build, entry, entry->value)
                                            : weir_format("%s-changelog-%s", config->name, name);
        config->stores[i].changelog = use_topic(build, topic, ROLE_CHANGELOG, entry);
        config->stores[i].ttl_ms = weir_entries_number(entries, WEIR_KEY_STORE_TTL_MS, name);
    }
}

static void name_own_topics(builder *build)
{
    weir_config *config = build->config;
    config->coordinator_topic =
        use_topic(build, weir_format("%s-coordinator", config->name), ROLE_OWN, NULL);
    config->checkpoint_topic =
        use_topic(build, weir_format("%s-checkpoints", config->name), ROLE_OWN, NULL);
    config->shuffle_topics = weir_alloc(config->plan->shuffle_count, sizeof(char *));
    for (size_t i = 0; i < config->plan->shuffle_count; i++) {
        char *topic = weir_format("%s-shuffle-%s", config->name, config->plan->shuffles[i].name);
        config->shuffle_topics[i] = use_topic(build, topic, ROLE_OWN, NULL);
    }
}

/* ---- Clashes ---- */

static const char *describe_clash(topic_role role, topic_role other)
{
    if (other == ROLE_OWN)
        return "is one of the job's own topics; choose another";
    if (other == ROLE_CHANGELOG)
        return role == other ? "is the changelog of two stores; give each its own"
                             : "is also a store's changelog; choose another";
    if (other == ROLE_INPUT && role == ROLE_INPUT)
        return "is named twice; name it once";
    return "is both an input and an output, so the job would read what it writes; choose another";
}

static void refuse_clash(const builder *build, const topic_use *use, const topic_use *other)
{
    const weir_entry *entry = use->entry ? use->entry : other->entry;
    const char *clash = describe_clash(use->role, other->role);
    if (entry)
        weir_entry_refuse(build->entries, entry, "%s %s", quoted(entry, use->topic), clash);
    else
        weir_problem(build->entries->problems, WEIR_WHOLE_FILE, "%s %s", use->topic, clash);
}

/* Only outputs may share a topic. */
static void check_clashes(const builder *build)
{
    for (const topic_use *use = build->uses; use < build->uses + build->use_count; use++) {
        for (const topic_use *other = build->uses; other < use; other++) {
            bool both_outputs = use->role == ROLE_OUTPUT && other->role == ROLE_OUTPUT;
            if (!both_outputs && strcmp(use->topic, other->topic) == 0) {
                refuse_clash(build, use, other);
                break;
            }
        }
    }
}

void weir_config_read_topics(weir_config *config, const weir_entries *entries, bool local)
{
    builder build = {.config = config, .entries = entries, .local = local};
    read_job_name(&build);
    read_system(&build);
    /* describe_clash counts on this order. */
    name_own_topics(&build);
    read_stores(&build);
    read_inputs(&build);
    read_outputs(&build);
    check_name_length(&build);
    check_clashes(&build);
}
