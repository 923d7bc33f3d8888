/* An entry's file is a line with a checksum, a line for each file that it rests on, and its JSON.
 * The checksum covers the rest, and those files' stamps as they were. */
#include "store/facts.h"

#include "base/lock.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKSUM_LINE = 17, MAX_ENTRY = 16 << 20 };
static const double KEEP_SECONDS = 7 * 86400;

static struct dp_path cache_file(const char *name)
{
    struct dp_path folder = dp_user_folder("DEVPICK_CACHE_DIR", "XDG_CACHE_HOME", ".cache");
    return *folder.text ? dp_path("%s/facts/%s", folder.text, name) : folder;
}

static struct dp_path entry_file(const char *name, uint64_t key)
{
    return cache_file(dp_path("devpick-%s-%016" PRIx64, name, key).text);
}

/* Writes the checksum line of `body`, and returns where its JSON starts. */
static const char *sum_up(const char *body, char line[CHECKSUM_LINE + 1])
{
    uint64_t hash = dp_hash_text(DP_HASH_START, body);
    for (const char *end; *body != '{' && (end = strchr(body, '\n')); body = end + 1) {
        uint64_t stamp = dp_file_stamp(dp_path("%.*s", (int)(end - body), body).text);
        hash = dp_hash_bytes(hash, &stamp, sizeof stamp);
    }
    snprintf(line, CHECKSUM_LINE + 1, "%016" PRIx64 "\n", hash);
    return body;
}

json_t *dp_facts_load(const char *name, uint64_t key)
{
    struct dp_text content = {0};
    json_t *entry = NULL;
    if (dp_file_read(entry_file(name, key).text, MAX_ENTRY, &content) == DEVPICK_OK &&
        content.length > CHECKSUM_LINE) {
        char line[CHECKSUM_LINE + 1];
        const char *json = sum_up(content.data + CHECKSUM_LINE, line);
        if (dp_after(content.data, line))
            entry = json_loads(json, 0, NULL);
    }
    free(content.data);
    return entry;
}

/* Every boot and every mask makes new keys, and nothing else would remove the old ones. */
static void prune(void)
{
    struct dp_listing entries = dp_list(cache_file("").text, "devpick-");
    for (size_t i = 0; i < entries.count; i++)
        dp_file_remove_if_older(cache_file(entries.names[i]).text, KEEP_SECONDS);
    dp_listing_free(&entries);
}

void dp_facts_save(const char *name, uint64_t key, const json_t *entry, const json_t *files)
{
    struct dp_path path = entry_file(name, key);
    if (!*path.text)
        return;
    struct dp_text content = {0};
    dp_text_add(&content, "%*s", CHECKSUM_LINE, "");
    for (size_t i = 0; i < json_array_size(files); i++)
        dp_text_add(&content, "%s\n", dp_get_text_or(json_array_get(files, i), "", ""));
    char *json = dp_json_dump(entry, false);
    dp_text_add(&content, "%s", json ? json : "");
    free(json);
    if (content.length > CHECKSUM_LINE) {
        char line[CHECKSUM_LINE + 1];
        sum_up(content.data + CHECKSUM_LINE, line);
        memcpy(content.data, line, CHECKSUM_LINE);
        if (dp_file_replace(path.text, content.data, false) == DEVPICK_OK)
            prune();
    }
    free(content.data);
}

void dp_facts_forget(const char *name, uint64_t key)
{
    dp_file_remove(entry_file(name, key).text);
}

int dp_facts_lock(uint64_t key, double deadline)
{
    struct dp_path folder = cache_file("");
    if (!*folder.text || dp_folder_make(folder.text) != DEVPICK_OK)
        return DP_LOCK_UNAVAILABLE;
    return dp_lock_take(cache_file("lock").text, key, deadline);
}
