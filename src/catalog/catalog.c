#include "catalog/catalog.h"

#include "base/folder.h"
#include "catalog/facts.h"

#include <stdlib.h>
#include <string.h>

static struct dp_path path_of(const devpick_catalog *catalog, const char *name)
{
    return dp_path("%s/" DP_ENTRY_FOLDER "/%s", catalog->folder.text, name);
}

devpick_status dp_catalog_pass_over(devpick_catalog *catalog, devpick_status status)
{
    if (status != DEVPICK_ERROR_FILE)
        return status;
    dp_append_format(catalog->problems, "%s", dp_error_message());
    return DEVPICK_OK;
}

bool dp_is_entry_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, ".json") == 0;
}

static devpick_status read_entry(const char *path, struct dp_text *text, json_t **head)
{
    *head = NULL;
    text->length = 0;
    devpick_status status = dp_file_read(path, DP_ENTRY_MAX_BYTES, text);
    return status == DEVPICK_OK ? dp_entry_decode(path, text, head) : status;
}

/* A folder that is closed to this user must not pass for an empty one. */
static devpick_status check_readable(const char *folder)
{
    if (!dp_file_exists(folder) || dp_file_exists(dp_path("%s/.", folder).text))
        return DEVPICK_OK;
    return dp_fail(DEVPICK_ERROR_FILE, "%s is not a folder that you may read", folder);
}

devpick_status dp_shelf_load(devpick_catalog *catalog, const char *prefix, bool keep_text,
                             struct dp_shelf *shelf)
{
    *shelf = (struct dp_shelf){.listing = dp_list(path_of(catalog, "").text, prefix)};
    if (!(shelf->entries = calloc(shelf->listing.count + 1, sizeof *shelf->entries)))
        return dp_fail_memory();
    devpick_status status = check_readable(catalog->folder.text);
    if (status == DEVPICK_OK)
        status = check_readable(path_of(catalog, "").text);
    struct dp_text text = {0};
    for (size_t i = 0; status == DEVPICK_OK && i < shelf->listing.count; i++) {
        struct dp_stored entry = {.name = shelf->listing.names[i]};
        if (!dp_is_entry_name(entry.name))
            continue;
        status = read_entry(path_of(catalog, entry.name).text, &text, &entry.head);
        status = dp_catalog_pass_over(catalog, status);
        if (!entry.head)
            continue;
        entry.size = text.length;
        if (keep_text) {
            entry.text = text;
            text = (struct dp_text){0};
        }
        shelf->entries[shelf->count++] = entry;
    }
    free(text.data);
    return status;
}

void dp_shelf_free(struct dp_shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++) {
        json_decref(shelf->entries[i].head);
        free(shelf->entries[i].text.data);
    }
    free(shelf->entries);
    dp_listing_free(&shelf->listing);
}

devpick_status dp_catalog_store(devpick_catalog *catalog, const char *name, const char *text,
                                bool durable)
{
    struct dp_path path = path_of(catalog, name);
    struct dp_text stored = {0};
    json_t *head;
    devpick_status status = read_entry(path.text, &stored, &head);
    free(stored.data);
    json_decref(head);
    catalog->unchanged += status == DEVPICK_OK;
    if (status != DEVPICK_ERROR_FILE)
        return status;
    status = catalog->added ? DEVPICK_OK : dp_shared_folder_make(catalog->folder.text);
    if (status == DEVPICK_OK && !catalog->added)
        status = dp_shared_folder_make(path_of(catalog, "").text);
    if (status == DEVPICK_OK)
        status = dp_shared_file_replace(path.text, text, durable);
    catalog->added += status == DEVPICK_OK;
    /* Unlike a bad input, a folder that cannot be written ends the work. */
    return status == DEVPICK_OK ? status : DEVPICK_ERROR_FAILED;
}

devpick_status dp_catalog_record(devpick_catalog *catalog, const json_t *device,
                                 const json_t *route, const char *source)
{
    json_t *entry = dp_entry_make(device, route);
    if (!entry)
        return dp_fail(DEVPICK_ERROR_FILE, "the device has no model name");
    dp_put_text(entry, "source", source);
    dp_put_text(entry, "label", catalog->label);
    struct dp_text text = {0};
    struct dp_entry_name name = dp_entry_encode(entry, &text);
    json_t *head = NULL;
    devpick_status status = dp_settle(DEVPICK_OK);
    if (status == DEVPICK_OK && text.length > DP_ENTRY_MAX_BYTES)
        status = dp_fail(DEVPICK_ERROR_FILE, "its facts are over the limit of %s",
                         dp_size(DP_ENTRY_MAX_BYTES).text);
    if (status == DEVPICK_OK)
        status = dp_entry_decode(name.text, &text, &head);
    /* Facts can be had again, so only a reading is worth waiting for the disk. */
    if (status == DEVPICK_OK)
        status = dp_catalog_store(catalog, name.text, text.data, dp_get(entry, "measured"));
    json_decref(head);
    json_decref(entry);
    free(text.data);
    return status;
}
