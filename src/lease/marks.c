#include "lease/marks.h"

#include "base/self.h"
#include "base/system.h"
#include "lease/promise.h"

struct marker {
    const struct dp_ledger *ledger;
    uint64_t pid_space;
    int64_t pid;
};

static bool is_own(const struct marker *marker, const struct dp_claim *claim)
{
    return dp_claim_is_ancestor(claim, marker->ledger) ||
           (claim->pid == marker->pid && claim->pid_space == marker->pid_space);
}

static json_t *add_entry(const struct marker *marker, const struct dp_claim *claim, json_t *list)
{
    json_t *entry = dp_append(list, json_object());
    dp_put_text(entry, "program", claim->program);
    dp_put_integer(entry, "pid", claim->pid);
    dp_put_text(entry, "user", claim->user);
    dp_put_integer(entry, "uid", claim->uid);
    dp_put_integer(entry, "seconds", dp_most(marker->ledger->read_ms - claim->since_ms, 0) / 1000);
    if (claim->reserve)
        dp_put_integer(entry, "reserve", claim->reserve);
    if (claim->pid_space != marker->pid_space)
        dp_put_flag(entry, "other_pid_namespace", true);
    return entry;
}

/* The device's key from outside all jobs, and from inside each of this process's ancestors. */
struct keys {
    uint32_t at[DP_MAX_NESTING + 1];
    size_t count;
};

static struct keys keys_of(const struct dp_ledger *ledger, const struct devpick_device *device)
{
    struct keys keys;
    for (keys.count = 0; keys.count <= ledger->ancestor_count; keys.count++)
        keys.at[keys.count] = dp_ledger_key(ledger, device->id, keys.count);
    return keys;
}

static bool has_any(const struct dp_claim *claim, const struct keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        if (dp_claim_has(claim, keys->at[i]))
            return true;
    return false;
}

static void mark_leases(const struct marker *marker, const struct keys *keys,
                        struct devpick_device *device)
{
    const struct dp_ledger *ledger = marker->ledger;
    json_t *leases = dp_put(device->json, "leases", json_array());
    for (size_t i = 0; i < ledger->holder_count; i++) {
        const struct dp_claim *holder = &ledger->claims[i];
        json_t *entry = has_any(holder, keys) ? add_entry(marker, holder, leases) : NULL;
        if (entry && is_own(marker, holder))
            dp_put_flag(entry, "own", true);
    }
    dp_device_read_leases(device);
}

static void mark_own_processes(const struct marker *marker, const struct devpick_device *device)
{
    size_t index;
    json_t *process;
    json_array_foreach (dp_get(device->json, "processes"), index, process)
        if (dp_get_integer(process, "pid") == marker->pid)
            dp_put_flag(process, "own", true);
}

static void mark_device(const struct marker *marker, const struct dp_snapshot *snapshot,
                        struct devpick_device *device, json_t *queue)
{
    const struct dp_ledger *ledger = marker->ledger;
    struct keys keys = keys_of(ledger, device);
    mark_leases(marker, &keys, device);
    mark_own_processes(marker, device);
    device->promised = dp_promise_reckon(ledger, &snapshot->host, device).promised;
    json_object_del(dp_get(device->json, "memory"), "promised");
    if (device->promised)
        dp_put_integer(dp_object_in(device->json, "memory"), "promised", device->promised);
    size_t index;
    json_t *entry;
    json_array_foreach (queue, index, entry)
        if (has_any(&ledger->claims[ledger->holder_count + index], &keys))
            dp_append_format(dp_get(entry, "devices"), "%s", device->id);
}

static json_t *list_waiters(const struct marker *marker)
{
    const struct dp_ledger *ledger = marker->ledger;
    json_t *queue = json_array();
    for (size_t i = ledger->holder_count; i < ledger->count; i++) {
        const struct dp_claim *waiter = &ledger->claims[i];
        json_t *entry = add_entry(marker, waiter, queue);
        dp_put_integer(entry, "count", waiter->count);
        if (waiter->max_held)
            dp_put_integer(entry, "max_held", waiter->max_held);
        if (dp_claim_is_stopped(waiter, ledger))
            dp_put_flag(entry, "stopped", true);
        dp_put(entry, "devices", json_array());
    }
    return queue;
}

void dp_marks_apply(const struct dp_ledger *ledger, struct dp_snapshot *snapshot)
{
    struct marker marker = {ledger, ledger->count ? dp_self_pid_space() : 0, dp_process_id()};
    json_t *queue = dp_put(snapshot->json, "queue", list_waiters(&marker));
    for (size_t i = 0; i < snapshot->device_count; i++)
        if (dp_is_leasable(&snapshot->devices[i]))
            mark_device(&marker, snapshot, &snapshot->devices[i], queue);
}

void dp_marks_attach(struct dp_snapshot *snapshot)
{
    struct dp_ledger ledger;
    devpick_status status = dp_ledger_open(false, &ledger);
    if (status == DEVPICK_OK && (status = dp_ledger_read(&ledger)) == DEVPICK_OK)
        dp_marks_apply(&ledger, snapshot);
    if (status == DEVPICK_ERROR_MEMORY)
        dp_note_out_of_memory();
    dp_ledger_close(&ledger);
}
