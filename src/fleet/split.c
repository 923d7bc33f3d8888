#include "fleet/split.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>

static const int64_t MOST_EXPANDED = 256 * DP_MIB;
static const char OPENING[] = "{\"format\"";

bool dp_is_task(const char *label)
{
    return *label && !label[strspn(label, "0123456789")];
}

static void note_first(json_t *remarks, const char *host, const char *words)
{
    /* ssh warns of a new host's key before it says what went wrong. */
    const char *earlier = json_string_value(json_object_get(remarks, host));
    if ((!earlier && json_object_size(remarks) < DP_MAX_HOSTS) ||
        (earlier && dp_after(earlier, "Warning: ")))
        dp_put_format(remarks, host, "%.300s", words);
}

void dp_fleet_remark(struct dp_fleet *fleet, const char *host, const char *words)
{
    note_first(fleet->remarks, host, words);
}

/* Cuts "node7: " or " 3: " off a line, and gives "" if it has none. Only one space goes with it,
 * since srun breaks long lines anywhere, and the rest may start within a string. */
static const char *cut_label(char **line)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789._-@:[],";
    char *label = *line + strspn(*line, " ");
    size_t length = strspn(label, allowed);
    if (length < 2 || *label == '[' ||
        (length >= sizeof(struct dp_name) && !memchr(label, '[', length)) ||
        label[length - 1] != ':' || !strchr(" \t{", label[length]))
        return "";
    *line = label + length + (label[length] == ' ');
    label[length - 1] = '\0';
    return label;
}

static struct dp_name host_of(const char *label)
{
    const char *host = strrchr(label, '@') ? strrchr(label, '@') + 1 : label;
    return dp_name_from(host, strlen(host));
}

/* A short range can stand for any amount of work, so all ranges together have a limit. */
static devpick_status spend(struct dp_splitter *splitter, size_t hosts, size_t bytes_each)
{
    splitter->expanded += (int64_t)hosts * (int64_t)(bytes_each + sizeof(struct dp_name));
    if (splitter->expanded > MOST_EXPANDED)
        return dp_fail(DEVPICK_ERROR_FILE, "has ranges of hosts that stand for over %s",
                       dp_size(MOST_EXPANDED).text);
    return DEVPICK_OK;
}

/* "task 2: Exited" or "tasks 0-3: Exited" says whose those tasks were, so they are no hosts of
 * their own. Adds what the first of them said. */
static devpick_status claim_tasks(struct dp_splitter *splitter, const char *cause,
                                  const char *owner, struct dp_name *said)
{
    const char *list = dp_after(cause, "task") ? strchr(cause, ' ') : NULL;
    if (!list)
        return DEVPICK_OK;
    if (!splitter->owners)
        splitter->owners = json_object();
    json_t *tasks = json_array();
    struct dp_text range = {0};
    dp_text_add(&range, "[%.*s]", (int)strcspn(list + 1, ":"), list + 1);
    dp_names_expand(dp_text_get(&range), range.length, tasks);
    free(range.data);
    size_t count = json_array_size(tasks);
    for (size_t i = count; i-- > 0;) {
        const char *task = json_string_value(json_array_get(tasks, i));
        const char *words = json_string_value(json_object_get(splitter->guesses, task));
        if (words)
            dp_copy(said->text, sizeof said->text, words);
        json_object_del(splitter->guesses, task);
        dp_put_text(splitter->owners, task, owner);
    }
    json_decref(tasks);
    return spend(splitter, count, 0);
}

/* "clush: node[3-4] (2): exited with exit code 255", "pdsh@head: node3: ssh exited with ..." and
 * "srun: error: node3: task 2: Exited with exit code 1"; the launchers say other things too. */
static devpick_status read_launcher(struct dp_splitter *splitter, const char *words)
{
    const char *hosts = dp_after(words, "error: ") ? dp_after(words, "error: ") : words;
    size_t length = strcspn(hosts, " ");
    const char *cause = strstr(hosts, ": ");
    if (!cause || (hosts + length != cause + 1 && !dp_after(hosts + length, " (")) ||
        !(dp_contains(cause, "exited") || dp_contains(cause, "timeout") ||
          dp_after(cause, ": task") || dp_after(cause, ": connect")))
        return DEVPICK_OK;
    struct dp_name said;
    dp_copy(said.text, sizeof said.text, cause + 2);
    devpick_status status =
        claim_tasks(splitter, cause + 2, dp_name_from(hosts, (size_t)(cause - hosts)).text, &said);
    json_t *names = json_array();
    if (dp_names_expand(hosts, length - (hosts + length == cause + 1), names) == DEVPICK_OK)
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *host = json_string_value(json_array_get(names, i));
            const char *own = json_string_value(json_object_get(splitter->guesses, host));
            dp_fleet_remark(splitter->fleet, host, own ? own : said.text);
            splitter->launched = true;
        }
    size_t count = json_array_size(names);
    json_decref(names);
    return status == DEVPICK_OK ? spend(splitter, count, 0) : status;
}

static bool is_launcher(const char *label)
{
    return dp_equal(label, "clush") || dp_equal(label, "srun") || dp_after(label, "pdsh@") ||
           dp_after(label, "slurmstepd");
}

static void read_words(struct dp_splitter *splitter, const char *label, char *words)
{
    static const char *const programs[] = {"devpick", "ssh", "bash", "sh", "warning", "error"};
    bool of_host = *label;
    for (size_t i = 0; i < DP_COUNT(programs); i++)
        of_host &= !dp_equal(label, programs[i]);
    if (!*(words = dp_trim(words)))
        return;
    if (!splitter->guesses)
        splitter->guesses = json_object();
    /* srun's own line can overtake the words of the task that it is about. */
    const char *owner = json_string_value(json_object_get(splitter->owners, label));
    const char *earlier =
        json_string_value(json_object_get(splitter->fleet->remarks, owner ? owner : ""));
    if (earlier && dp_after(earlier, "task"))
        dp_put_format(splitter->fleet->remarks, owner, "%.300s", words);
    else if (of_host && !owner)
        note_first(splitter->guesses, host_of(label).text, words);
    if (!*splitter->words.text)
        dp_copy(splitter->words.text, sizeof splitter->words.text, words);
}

static devpick_status start_record(struct dp_splitter *splitter, const char *label,
                                   struct dp_record **record)
{
    struct dp_fleet *fleet = splitter->fleet;
    size_t count = fleet->record_count;
    if (count == DP_MAX_HOSTS)
        return dp_fail(DEVPICK_ERROR_FILE, "is over the limit of %d snapshots", DP_MAX_HOSTS);
    if (!fleet->records || (count & (count - 1)) == 0) {
        struct dp_record *grown = realloc(fleet->records, (2 * count + 1) * sizeof *grown);
        if (!grown)
            return dp_fail_memory();
        fleet->records = grown;
    }
    *record = &fleet->records[fleet->record_count++];
    **record = (struct dp_record){.label = dp_copy_unless_empty(host_of(label).text),
                                  .file = dp_copy_unless_empty(splitter->file),
                                  .numbered = dp_is_task(host_of(label).text),
                                  .line = splitter->line};
    dp_put_integer(splitter->unfinished, label, (int64_t)count);
    return DEVPICK_OK;
}

/* Leaves it no more room than it needs. */
static void finish_record(struct dp_fleet *fleet, struct dp_record *record)
{
    struct dp_text *text = &record->text;
    fleet->held -= text->length;
    /* The first may turn out to be no fleet's, and is then parsed from the file's own text. */
    if (record != fleet->records)
        dp_pool_lift(&fleet->pool, text);
    fleet->held += text->length;
    char *tight = malloc(text->length + 1);
    if (!tight)
        return;
    memcpy(tight, text->data, text->length + 1);
    free(text->data);
    *text = (struct dp_text){tight, text->length, text->length + 1};
}

/* The record that a line continues: an indented one, or one that srun broke into pieces. */
static struct dp_record *continued(const struct dp_splitter *splitter, const char *label,
                                   const char *text)
{
    const json_t *index = json_object_get(splitter->unfinished, label);
    bool starts_anew = dp_is_task(label) ? dp_after(text, OPENING) != NULL : *text == '{';
    return index && !starts_anew ? &splitter->fleet->records[json_integer_value(index)] : NULL;
}

/* A banner without a line feed may come before it. */
static char *find_start(char *text)
{
    char *first = text + strspn(text, " \t");
    bool opens = *first == '{' && strchr("\"", first[1 + strspn(first + 1, " \t")]);
    return opens ? first : strstr(first, OPENING);
}

static devpick_status read_text(struct dp_splitter *splitter, const char *label, char *text,
                                const char *end)
{
    struct dp_record *record = continued(splitter, label, text);
    for (; text < end; record = NULL) {
        char *start = record ? text : find_start(text);
        if (!start) {
            read_words(splitter, label,
                       text + strlen(text) < end ? (char[]){"it is not UTF-8 text"} : text);
            break;
        }
        devpick_status status = record ? DEVPICK_OK : start_record(splitter, label, &record);
        if (status != DEVPICK_OK)
            return status;
        size_t length = dp_brackets_scan(&record->brackets, start, (size_t)(end - start));
        if (record->text.length + length > DP_MAX_RECORD)
            return dp_fail(DEVPICK_ERROR_FILE, "is over the limit of 16 MiB for one snapshot");
        size_t before = record->text.length;
        dp_text_add_bytes(&record->text, start, length);
        if (!record->text.data || record->text.length != before + length)
            return dp_fail_memory();
        if ((splitter->fleet->held += length) > DP_MAX_HELD)
            return dp_fail(DEVPICK_ERROR_FILE, "is over the limit of %s for all snapshots",
                           dp_size(DP_MAX_HELD).text);
        splitter->progressed = true;
        /* In one malformed snapshot, a key without quotes looks like a label. */
        if (*label && !splitter->launched)
            splitter->launched =
                dp_after(start, OPENING) ||
                (!record->brackets.depth && strstr(record->text.data, "\"format\""));
        text = start + length;
        if (record->brackets.depth == 0) {
            json_object_del(splitter->unfinished, label);
            finish_record(splitter->fleet, record);
        }
    }
    return DEVPICK_OK;
}

static char *skip_mark(char *text)
{
    return text + dp_bom_length(text);
}

static devpick_status read_line(struct dp_splitter *splitter, const char *label, char *text,
                                size_t length)
{
    if (is_launcher(label))
        return read_launcher(splitter, text);
    if (!dp_after(text, "devpick: "))
        return read_text(splitter, label, skip_mark(text), text + length);
    /* Its stderr may fall among a snapshot's pieces. */
    read_words(splitter, label, text);
    return DEVPICK_OK;
}

/* clush -bL prints a line once for all the hosts that said it: "node[3-4]: ...". */
static devpick_status read_for_each(struct dp_splitter *splitter, const char *label, char *text,
                                    size_t length)
{
    json_t *names = json_array();
    bool valid = dp_names_expand(label, strlen(label), names) == DEVPICK_OK;
    devpick_status status = spend(splitter, json_array_size(names), length);
    for (size_t i = 0; valid && status == DEVPICK_OK && i < json_array_size(names); i++)
        status = read_line(splitter, json_string_value(json_array_get(names, i)), text,
                           strnlen(text, length));
    json_decref(names);
    /* What only looks like a list must not take its line with it. */
    return valid || status != DEVPICK_OK ? status : read_text(splitter, "", text, text + length);
}

static devpick_status split_one(struct dp_splitter *splitter, char *line, size_t length)
{
    char *text = skip_mark(line);
    const char *label = cut_label(&text);
    length -= (size_t)(text - line);
    return (strpbrk(label, "[,") ? read_for_each : read_line)(splitter, label, text, length);
}

devpick_status dp_split_line(struct dp_splitter *splitter, char *line, size_t length)
{
    splitter->line++;
    devpick_status status = DEVPICK_OK;
    for (char *end = line + length, *stop; status == DEVPICK_OK && line < end; line = stop + 1) {
        stop = memchr(line, '\r', (size_t)(end - line));
        stop = stop ? stop : end;
        *stop = '\0';
        status = split_one(splitter, line, (size_t)(stop - line));
    }
    return status;
}

void dp_split_end(struct dp_splitter *splitter)
{
    const char *host;
    const json_t *words;
    json_object_foreach (splitter->launched ? splitter->guesses : NULL, host, words)
        dp_put_text(splitter->fleet->remarks, host, json_string_value(words));
    json_decref(splitter->guesses);
    json_decref(splitter->owners);
    json_decref(splitter->unfinished);
}
