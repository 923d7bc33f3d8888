#include "decide/fit/plan.h"

#include "decide/fit/advice.h"
#include "decide/fit/arguments.h"
#include "decide/fit/pools.h"
#include "decide/fit/report.h"
#include "decide/fit/search.h"

#include <stdlib.h>

static void put_verdict(json_t *plan, const char *placement, int gpu_layers)
{
    dp_put_flag(plan, "fits", !dp_equal(placement, "none"));
    dp_put_text(plan, "placement", placement);
    dp_put(plan, "gpu_layers", json_integer(gpu_layers));
}

static void put_excuse(const struct dp_fit_machine *machine, json_t *plan)
{
    struct dp_text excuse = {0};
    dp_fit_machine_excuse(machine, &excuse);
    dp_put_text(plan, "reason", excuse.data);
    free(excuse.data);
}

/* Overrules a plan that was made for no layers. */
static devpick_status refuse_layers_without_gpu(const struct dp_fit_machine *machine, json_t *plan)
{
    static const char *const promises[] = {
        "args",      "server_args",       "max_ctx",
        "instances", "tokens_per_second", "tokens_per_second_full",
        "unmeasured"};
    for (size_t i = 0; i < DP_COUNT(promises); i++)
        json_object_del(plan, promises[i]);
    put_verdict(plan, "none", 0);
    put_excuse(machine, plan);
    return dp_fail(DEVPICK_ERROR_NO_MATCH, "no layers can go on a GPU, since %s: use -ngl 0",
                   dp_get_text_or(plan, "reason", ""));
}

static void plan_without_model(const struct dp_fit_machine *machine,
                               const struct dp_fit_settings *settings, json_t *wanted, json_t *plan)
{
    struct dp_fit_estimate estimate = {0};
    struct dp_fit_layout *layout = &estimate.layout;
    bool counted = settings->gpu_layers > 0 && settings->gpu_layers != DP_FIT_ALL_LAYERS;
    if (machine->pool_count && settings->gpu_layers) {
        layout->gpu_layers = counted ? settings->gpu_layers : DP_FIT_ALL_LAYERS;
        for (; layout->gpu_count < machine->pool_count; layout->gpu_count++) {
            layout->gpus[layout->gpu_count] = machine->pool[layout->gpu_count];
            layout->layers[layout->gpu_count] = DP_UNKNOWN;
        }
        put_verdict(plan, counted ? "partial" : "gpu",
                    counted ? layout->gpu_layers : DEVPICK_FIT_ALL);
    } else {
        put_verdict(plan, "cpu", 0);
    }
    if (!machine->pool_count)
        put_excuse(machine, plan);
    if (!dp_known(settings->gpu_layers) && (!machine->pool_count || machine->pool[0]->in_doubt))
        dp_fit_want_proof(machine, wanted);
    dp_fit_device_arguments(layout, dp_array_in(plan, "args"));
    dp_fit_report_devices(machine, &estimate, DP_UNKNOWN, plan);
}

static void describe_success(struct dp_fit_planner *planner, const struct dp_fit_settings *settings,
                             const struct dp_fit_estimate *estimate, json_t *plan)
{
    const struct dp_fit_layout *layout = &estimate->layout;
    struct dp_fit_settings planned = dp_fit_pinned(settings, layout->gpu_layers, layout->cpu_moe);
    uint64_t longest = dp_fit_longest_ctx(planner, &planned);
    dp_put_integer(plan, "max_ctx", dp_most((int64_t)longest, (int64_t)settings->ctx));
    dp_put_integer(plan, "instances", dp_fit_instances(planner->machine, estimate));
    bool falls_back = dp_fit_attention_falls_back(planner->model, settings, layout);
    if (falls_back)
        dp_fit_report_fallback(settings, plan);
    else
        dp_fit_report_speed(planner, settings, layout, plan);
    dp_fit_arguments(planner, settings, layout, dp_array_in(plan, "args"));
    dp_fit_server_arguments(planner, settings, estimate, dp_array_in(plan, "server_args"));

    bool by_choice = dp_known(settings->gpu_layers) || dp_known(settings->cpu_moe);
    if (!planner->machine->pool_count) {
        put_excuse(planner->machine, plan);
    } else if (!by_choice && !dp_fit_is_all_on_gpu(planner->model, layout)) {
        struct dp_fit_settings all = dp_fit_pinned(settings, dp_fit_layers(planner->model), 0);
        dp_put_text(plan, "reason", "there is too little GPU memory for all of it");
        dp_fit_advise(planner, &all, dp_array_in(plan, "changes"));
    } else if (falls_back && dp_fit_is_all_on_gpu(planner->model, layout)) {
        dp_put_text(plan, "reason", "attention runs on the CPU with these cache types");
        dp_fit_advise_kernel(planner, &planned, dp_array_in(plan, "changes"));
    }
}

static devpick_status describe_failure(struct dp_fit_planner *planner,
                                       const struct dp_fit_settings *settings,
                                       const struct dp_fit_estimate *estimate, json_t *plan)
{
    struct dp_size shortfall = dp_size((int64_t)dp_fit_shortfall(planner->machine, estimate));
    uint64_t longest = dp_fit_longest_ctx(planner, settings);
    json_t *changes = dp_array_in(plan, "changes");
    if (longest)
        dp_put_integer(plan, "max_ctx", (int64_t)longest);
    dp_put_integer(plan, "instances", 0);
    if (dp_known(settings->gpu_layers) || dp_known(settings->cpu_moe))
        dp_fit_advise_layers(planner, settings, changes);
    bool aborts =
        json_array_size(changes) && settings->gpu_layers > 0 &&
        dp_fit_most_safe_layers(planner->model, settings->gpu_layers) < settings->gpu_layers;
    if (aborts)
        dp_put_format(plan, "reason",
                      "llama.cpp aborts at -ngl %d, which parts too many blocks from the cache "
                      "that they share",
                      settings->gpu_layers);
    else if (json_array_size(changes) && dp_known(settings->gpu_layers))
        dp_put_format(plan, "reason", "-ngl %d is %s over the budget", settings->gpu_layers,
                      shortfall.text);
    else
        dp_put_format(plan, "reason", "the model does not fit: it is %s over the budget",
                      shortfall.text);
    if (!aborts)
        dp_fit_advise(planner, settings, changes);
    return dp_fail(DEVPICK_ERROR_NO_MATCH, "%s; use %s", dp_get_text_or(plan, "reason", ""),
                   dp_get_text_or(changes, "0.text", ""));
}

static const char *placement_of(const struct dp_fit_model *model,
                                const struct dp_fit_settings *settings,
                                const struct dp_fit_layout *layout)
{
    if (dp_fit_is_all_on_gpu(model, layout) &&
        !dp_fit_attention_falls_back(model, settings, layout))
        return "gpu";
    return layout->gpu_layers ? "partial" : "cpu";
}

static devpick_status plan_model(struct dp_fit_machine *machine, const struct dp_fit_model *model,
                                 const struct dp_fit_settings *settings, json_t *wanted,
                                 json_t *plan)
{
    if (!dp_known(machine->snapshot->cpu->budget.limit))
        return dp_fail(DEVPICK_ERROR_FAILED,
                       "the snapshot does not say how much memory the host has");
    struct dp_fit_planner planner = {.model = model, .machine = machine};
    struct dp_fit_estimate estimate;
    const struct dp_fit_layout *layout = &estimate.layout;
    devpick_status status = DEVPICK_OK;
    bool fits = dp_fit_search_pools(&planner, machine, settings, &estimate, wanted);

    put_verdict(plan, fits ? placement_of(model, settings, layout) : "none", layout->gpu_layers);
    dp_put_integer(plan, "layers", dp_fit_layers(model));
    dp_put_integer(plan, "cpu_moe", layout->cpu_moe);
    dp_fit_report_settings(settings, plan);
    if (fits)
        describe_success(&planner, settings, &estimate, plan);
    else
        status = describe_failure(&planner, settings, &estimate, plan);
    dp_fit_report_devices(machine, &estimate, dp_fit_layers(model) - layout->gpu_layers, plan);
    dp_graph_free(&planner.graph);
    return status;
}

devpick_status dp_fit_plan(const struct dp_snapshot *snapshot, const struct dp_request *request,
                           const struct dp_fit_model *model, const devpick_fit_options *options,
                           json_t *plan)
{
    struct dp_fit_settings settings;
    struct dp_fit_machine machine;
    devpick_status status = dp_fit_settings_read(options, model, &settings);
    if (status)
        return status;
    bool wants_layers = settings.gpu_layers > 0;
    bool layers_are_open = !dp_known(settings.gpu_layers);
    struct dp_fit_wishes wishes = {.layers = wants_layers, .idle = !model};
    json_t *wanted = json_array();
    status = dp_fit_machine_open(snapshot, request, wishes, &machine);
    if (!status) {
        if (!machine.pool_count)
            settings.gpu_layers = settings.cpu_moe = DP_UNKNOWN;
        if (model)
            status = plan_model(&machine, model, &settings, wanted, plan);
        else
            plan_without_model(&machine, &settings, wanted, plan);
        if (wants_layers && !machine.pool_count)
            status = refuse_layers_without_gpu(&machine, plan);
        else if (wants_layers || layers_are_open)
            dp_fit_report_wanted(wanted, plan);
        dp_fit_report_warnings(&machine, model, &settings, plan);
    }
    json_decref(wanted);
    dp_fit_machine_close(&machine);
    return status;
}

static int descending(double a, double b)
{
    return (a < b) - (a > b);
}

/* Where speeds are unknown, the smaller model is taken to be the faster. */
int dp_fit_plan_compare(const json_t *a, const json_t *b)
{
    const json_t *plans[] = {a, b};
    double keys[2][4];
    for (int i = 0; i < 2; i++) {
        double bytes = dp_get_real(plans[i], "model.bytes");
        bool on_gpu = dp_get_flag(plans[i], "fits") && dp_get_integer(plans[i], "cpu_moe") <= 0 &&
                      dp_get_integer(plans[i], "gpu_layers") == dp_get_integer(plans[i], "layers");
        keys[i][0] = on_gpu + dp_get_flag(plans[i], "fits");
        keys[i][1] = on_gpu ? bytes : 0;
        keys[i][2] = dp_get_real(plans[i], "tokens_per_second");
        keys[i][3] = -bytes;
    }
    int order = 0;
    for (size_t key = 0; key < DP_COUNT(keys[0]) && !order; key++)
        order = descending(keys[0][key], keys[1][key]);
    return order;
}
