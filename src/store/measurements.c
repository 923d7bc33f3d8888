#include "store/measurements.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FORMAT = 1 };

static struct dp_path state_file(const char *name)
{
    struct dp_path folder = dp_user_folder("DEVPICK_STATE_DIR", "XDG_STATE_HOME", ".local/state");
    return *folder.text ? dp_path("%s/measurements/%s", folder.text, name) : folder;
}

/* What must be unchanged for figures to hold. Its text names the file, so for stored figures to
 * stay reachable, these keys and their order must not change. */
static json_t *conditions(const struct dp_snapshot *snapshot, const struct devpick_device *device,
                          const struct dp_route *route)
{
    json_t *key = json_object();
    dp_put_text(key, "id", device->id);
    dp_put_text(key, "name", dp_get_text_or(route->json, "name", device->name));
    dp_put_text(key, "api", dp_get_text(route->json, "api"));
    dp_put_text(key, "platform", dp_get_text(route->json, "platform"));
    dp_put_text(key, "driver", dp_get_text(route->json, "driver"));
    dp_put_integer(key, "power_limit_w", (int64_t)dp_get_real(device->json, "power_limit_w"));
    if (device->kind == DP_CPU) {
        dp_put_text(key, "usable_cpus", dp_get_text(snapshot->json, "host.cpu.usable_cpus"));
        dp_put_integer(key, "threads", snapshot->host.threads);
        /* Tells apart machines that share a home; the exact total shifts with the kernel. */
        dp_put_integer(key, "memory_gib", (snapshot->host.memory_total + DP_GIB - 1) / DP_GIB);
    }
    return key;
}

static uint64_t hash_of(const json_t *key)
{
    char *text = dp_json_dump(key, false);
    uint64_t hash = dp_hash_text(DP_HASH_START, text);
    free(text);
    return hash;
}

static struct dp_path record_file(const json_t *key)
{
    return state_file(dp_path("%016" PRIx64 ".json", hash_of(key)).text);
}

/* NULL if it is missing, damaged or another device's. */
static json_t *load_record(const json_t *key)
{
    json_t *record;
    devpick_status status = dp_json_load(record_file(key).text, &record);
    if (status == DEVPICK_ERROR_MEMORY)
        dp_note_out_of_memory();
    if (status != DEVPICK_OK)
        return NULL;
    if (dp_get_integer(record, "format") > FORMAT || json_equal(dp_get(record, "conditions"), key))
        return record;
    json_decref(record);
    return NULL;
}

/* Gives the route a record's figures, if it has any and they are well formed. */
static bool take_figures(const json_t *record, struct dp_route *route)
{
    json_t *measured = dp_get(record, "measured");
    if (!measured || dp_get_integer(record, "format") != FORMAT)
        return false;
    const struct dp_speeds *speeds = &route->measured;
    if (dp_route_set_measured(route, json_incref(measured)) == DEVPICK_OK &&
        (speeds->fp32_gflops > 0 || speeds->fp64_gflops > 0 || speeds->memory_gb_s > 0))
        return true;
    dp_route_set_measured(route, NULL);
    return false;
}

/* Figures that were taken through another API show under that one, where it is listed. */
static bool shows_elsewhere(const json_t *record, const struct devpick_device *device)
{
    for (size_t i = 0; i < device->route_count; i++)
        if (dp_get_is(record, "measured.through", dp_get_text(device->routes[i].json, "api")))
            return true;
    return false;
}

void dp_measurements_attach(struct dp_snapshot *snapshot)
{
    for (size_t d = 0; d < snapshot->device_count; d++) {
        struct devpick_device *device = &snapshot->devices[d];
        for (struct dp_route *route = device->routes; route < device->routes + device->route_count;
             route++) {
            json_t *key = conditions(snapshot, device, route);
            json_t *record = load_record(key);
            if (!shows_elsewhere(record, device))
                take_figures(record, route);
            json_decref(record);
            json_decref(key);
        }
    }
}

static devpick_status write_record(json_t *key, const struct dp_route *route)
{
    json_t *stored = load_record(key);
    int64_t format = dp_get_integer(stored, "format");
    struct dp_route earlier = {.json = json_object()};
    bool is_good = take_figures(stored, &earlier) && !earlier.disturbed;
    json_decref(earlier.json);
    json_decref(stored);
    if (format > FORMAT)
        return dp_fail(DEVPICK_ERROR_FILE, "%s has format %lld, from a later devpick",
                       record_file(key).text, (long long)format);
    if (is_good && route->disturbed)
        return DEVPICK_OK;
    json_t *record = json_pack("{si sO sO}", "format", FORMAT, "conditions", key, "measured",
                               dp_get(route->json, "measured"));
    char *text = dp_json_dump(record, true);
    devpick_status status = dp_settle(DEVPICK_OK);
    if (status == DEVPICK_OK)
        status = dp_file_replace(record_file(key).text, text, true);
    free(text);
    json_decref(record);
    return status;
}

/* A writer that is killed leaves its draft, which is a record's name with more after it. */
static void remove_old_drafts(void)
{
    struct dp_listing files = dp_list(state_file("").text, "");
    for (size_t i = 0; i < files.count; i++)
        if (dp_name_matches(files.names[i], "????????????????.json.????????????????"))
            dp_file_remove_if_older(state_file(files.names[i]).text, 86400);
    dp_listing_free(&files);
}

devpick_status dp_measurement_save(const struct dp_snapshot *snapshot,
                                   const struct devpick_device *device,
                                   const struct dp_route *route)
{
    struct dp_path folder = state_file("");
    if (!*folder.text)
        return dp_fail(DEVPICK_ERROR_FILE, "there is no home folder: set DEVPICK_STATE_DIR");
    devpick_status status = dp_folder_make(folder.text);
    if (status != DEVPICK_OK)
        return status;
    remove_old_drafts();
    json_t *key = conditions(snapshot, device, route);
    /* Else a disturbed figure could overwrite a good one that arrived since the look. */
    int lock = dp_lock_take(state_file("lock").text, hash_of(key), dp_now() + 2);
    status = write_record(key, route);
    dp_lock_release(lock);
    json_decref(key);
    return status;
}

struct dp_path dp_measurement_bus_lock(void)
{
    struct dp_path folder = state_file("");
    bool usable = *folder.text && dp_folder_make(folder.text) == DEVPICK_OK &&
                  dp_file_access(folder.text) == 0;
    return usable ? state_file("bus-lock") : dp_path("%s", "");
}
