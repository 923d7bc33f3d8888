/* What must hold on any machine, tried on seeded random ones. */
#include "decide/budget.h"
#include "decide/explain.h"
#include "unit.h"

#include <stdlib.h>

enum { MACHINES = 300 };

static json_t *random_gpu(int index, int count)
{
    static const char *const states[] = {"ok", "ok", "ok", "ok", "asleep", "broken", "hidden"};
    static const char *const vendors[] = {"nvidia", "nvidia", "amd", "intel"};
    json_t *device =
        json_pack("{ss ss ss}", "state", states[random_below(DP_COUNT(states))], "vendor",
                  vendors[random_below(4)], "kind", random_below(5) ? "discrete" : "integrated");
    dp_put_format(device, "id", "gpu%d", index);
    dp_put_text(device, "pci", dp_pci_text(random_below(6) - 1).text);
    dp_put_integer(device, "numa_node", random_below(3) - 1);
    dp_put_integer(device, "utilization", random_below(2) ? random_below(101) : DP_UNKNOWN);
    int64_t total = random_below(2) ? (1 + random_below(3)) * 8 * DP_GIB : random_below(DP_GIB * 2);
    dp_put_integer(dp_object_in(device, "memory"), "total", total);
    dp_put_integer(dp_get(device, "memory"), "free",
                   random_below(5) ? total * random_below(11) / 10 : DP_UNKNOWN);
    if (random_below(10))
        dp_put(device, "rated",
               json_pack("{sI sI si}", "fp32_gflops", 80 + (json_int_t)random_below(30),
                         "fp64_gflops", (json_int_t)random_below(3), "memory_gb_s", 100));
    dp_put_format(dp_append(dp_array_in(device, "links"), json_object()), "id", "gpu%d",
                  (int)random_below(count));
    const char *api = random_below(3) ? "cuda" : "vulkan";
    json_t *route =
        dp_append(dp_array_in(device, "apis"),
                  json_pack("{ss ss}", "api", api, "capability", random_below(2) ? "8.0" : "9.0"));
    dp_put_format(route, "spec", "%s:%d", api, index);
    return device;
}

static json_t *random_machine(void)
{
    int64_t ram = 1 + random_below(INT64_C(1) << (28 + random_below(12)));
    json_t *machine =
        json_pack("{si s{s{sI sI}} s[]}", "format", 1, "host", "memory", "total", (json_int_t)ram,
                  "available", (json_int_t)random_below(ram), "devices");
    for (int i = 0, count = (int)random_below(9); i < count; i++)
        dp_append(dp_get(machine, "devices"), random_gpu(i, count));
    return machine;
}

static void open_copy(const json_t *machine, int64_t headroom, struct dp_snapshot *snapshot)
{
    assert_int_equal(dp_snapshot_open(json_deep_copy(machine), DP_ALL_APIS, snapshot), DEVPICK_OK);
    dp_budgets_apply(snapshot, headroom);
}

/* The ranking with its reasons, or null if nothing matches. */
static json_t *ranking_of(const json_t *machine, const devpick_select_options *options)
{
    struct dp_snapshot snapshot;
    struct dp_request request;
    struct dp_choice choice;
    open_copy(machine, DP_UNKNOWN, &snapshot);
    assert_int_equal(dp_request_parse(options, NULL, &request), DEVPICK_OK);
    json_t *ranking = json_null();
    if (dp_select(&snapshot, &request, &choice) == DEVPICK_OK) {
        for (size_t i = 0; i < choice.count; i++) {
            assert_true(dp_is_usable(choice.chosen[i]->device));
            assert_int_equal(choice.chosen[i]->route->api, choice.chosen[0]->route->api);
            assert_true(i == 0 || choice.chosen[i] != choice.chosen[i - 1]);
        }
        json_t *report = dp_explain_choice(&choice);
        ranking = json_incref(dp_get(report, "ranking"));
        json_decref(report);
    }
    dp_choice_free(&choice);
    dp_request_free(&request);
    dp_snapshot_close(&snapshot);
    return ranking;
}

static void selection_does_not_depend_on_the_order_of_devices(void **state)
{
    (void)state;
    static const char *const strategies[] = {"speed",  "speed", "capability",
                                             "memory", "free",  "score"};
    static const char *const specs[] = {"auto", "gpu", "vulkan,cuda", "vendor=amd,auto"};
    int matched = 0;
    for (int round = 0; round < 5 * MACHINES; round++) {
        json_t *machine = random_machine();
        devpick_select_options options = {.by = strategies[random_below(DP_COUNT(strategies))],
                                          .spec = specs[random_below(DP_COUNT(specs))],
                                          .count = (size_t)random_below(4)};
        json_t *before = ranking_of(machine, &options);
        json_t *devices = dp_get(machine, "devices");
        for (size_t left = json_array_size(devices); left; left--) {
            size_t taken = (size_t)random_below((int64_t)left);
            json_array_append(devices, json_array_get(devices, taken));
            json_array_remove(devices, taken);
        }
        json_t *after = ranking_of(machine, &options);
        assert_true(json_equal(before, after));
        matched += !json_is_null(before);
        json_decref(before);
        json_decref(after);
        json_decref(machine);
    }
    assert_true(matched > 2 * MACHINES);
}

static void no_budget_exceeds_what_exists(void **state)
{
    (void)state;
    for (int round = 0; round < MACHINES; round++) {
        json_t *machine = random_machine();
        struct dp_snapshot snapshot;
        open_copy(machine, round % 2 ? random_below(DP_GIB) : DP_UNKNOWN, &snapshot);
        for (const struct devpick_device *device = snapshot.devices;
             device < snapshot.devices + snapshot.device_count; device++) {
            if (!dp_is_usable(device))
                continue;
            int64_t exists = dp_least(device->memory.total, device->memory.free);
            if (device->unified)
                exists = dp_least(exists, snapshot.host.memory_available);
            assert_in_range(device->budget.limit, 0, exists);
            assert_in_range(device->budget.recommended, 0, device->budget.limit);
            assert_in_range(device->budget.dispatch, 0, device->budget.limit);
        }
        dp_snapshot_close(&snapshot);
        json_decref(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selection_does_not_depend_on_the_order_of_devices),
        cmocka_unit_test(no_budget_exceeds_what_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
