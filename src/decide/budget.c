#include "decide/budget.h"

static int64_t percent(int64_t bytes, int64_t share)
{
    return bytes * share / 100;
}

static int64_t own_limit(struct dp_memory memory, int64_t headroom)
{
    /* As unknown load counts as idle. */
    int64_t unused = dp_known(memory.free) ? memory.free : memory.total;
    if (!dp_known(unused))
        return DP_UNKNOWN;
    return dp_known(headroom) ? dp_most(unused - headroom, 0) : percent(unused, 90);
}

static int64_t host_limit(const struct dp_host *host, int64_t headroom)
{
    int64_t ram = host->memory_total;
    int64_t available = dp_least(dp_least(host->memory_available, host->memory_limit), ram);
    if (!dp_known(available))
        return DP_UNKNOWN;
    if (dp_known(headroom))
        return dp_most(available - headroom, 0);
    return dp_least(available - dp_least(available / 10, 4 * DP_GIB),
                    dp_known(ram) ? dp_most(ram - 4 * DP_GIB, ram / 2) : DP_UNKNOWN);
}

static int64_t one_allocation(int64_t total)
{
    if (!dp_known(total))
        return DP_UNKNOWN;
    return total > DP_GIB ? dp_least(percent(total, 70), total - 512 * DP_MIB) : total / 2;
}

static struct dp_budget budget_of(const struct devpick_device *device, const struct dp_host *host,
                                  int64_t headroom)
{
    struct dp_budget budget;
    if (device->unified) {
        budget.limit = host_limit(host, headroom);
        if (!dp_known(budget.limit))
            budget.limit = own_limit(device->memory, headroom);
        else if (device->kind != DP_CPU)
            budget.limit =
                dp_least(dp_least(budget.limit, device->memory.total), device->memory.free);
        if (dp_known(budget.limit) && dp_known(device->carve_out.free))
            budget.limit += percent(device->carve_out.free, 90);
        int64_t ram = dp_least(host->memory_total, host->memory_limit);
        budget.recommended = dp_least(budget.limit, dp_known(ram) ? ram / 2 : DP_UNKNOWN);
    } else {
        budget.limit = budget.recommended = own_limit(device->memory, headroom);
    }
    budget.dispatch = dp_least(one_allocation(device->memory.total), budget.limit);
    return budget;
}

void dp_budgets_apply(struct dp_snapshot *snapshot, int64_t headroom)
{
    for (size_t i = 0; i < snapshot->device_count; i++) {
        struct devpick_device *device = &snapshot->devices[i];
        struct dp_budget budget = budget_of(device, &snapshot->host, headroom);
        json_object_del(device->json, "budget");
        if (!dp_is_usable(device) || device->kind == DP_DISPLAY || !dp_known(budget.limit))
            continue;
        device->budget = budget;
        json_t *json = dp_object_in(device->json, "budget");
        dp_put_integer(json, "limit", budget.limit);
        dp_put_integer(json, "recommended", budget.recommended);
        dp_put_integer(json, "dispatch", budget.dispatch);
        if (!device->unified && !dp_known(device->memory.free))
            dp_put_flag(json, "assumes_idle", true);
    }
}
