#include "api/handles.h"
#include "store/measurements.h"

#include <stdlib.h>

struct session {
    devpick_snapshot *snapshot;
    const devpick_measure_options *options;
    json_t *entries;
    struct dp_text failures;
};

static bool can_measure(const struct dp_route *route)
{
    const struct dp_backend *backend = dp_backend_for(route->api);
    return route->spec && backend && backend->measure;
}

static devpick_status take_reply(struct session *session, const struct devpick_device *device,
                                 struct dp_route *route, const json_t *reply, json_t *entry)
{
    devpick_status status = DEVPICK_OK;
    if (!dp_get_is(reply, "status", "ok"))
        status = dp_fail(DEVPICK_ERROR_FAILED, "%s", dp_get_text_or(reply, "detail", "no detail"));
    if (status == DEVPICK_OK)
        status = dp_route_set_measured(route, json_incref(dp_get(reply, "result")));
    if (status != DEVPICK_OK)
        return status;
    dp_put(entry, "measured", json_incref(dp_get(reply, "result")));
    /* The figures are still good for this run, so the caller gets them, and the reason. */
    if (dp_measurement_save(&session->snapshot->data, device, route) != DEVPICK_OK)
        dp_put_text(entry, "not_stored", dp_error_message());
    return DEVPICK_OK;
}

static void measure_route(struct session *session, const struct devpick_device *device,
                          struct dp_route *route)
{
    if (session->options->only_missing && dp_get(route->json, "measured") && !route->disturbed)
        return;
    json_t *entry = dp_append(session->entries, json_object());
    dp_put_text(entry, "spec", route->spec);
    dp_put_text(entry, "id", device->id);
    dp_put_text(entry, "name", dp_get_text_or(route->json, "name", device->name));
    json_t *jobs = json_array();
    dp_job_add(jobs, dp_backend_for(route->api), DP_TASK_MEASURE,
               &(struct dp_target){dp_get(session->snapshot->data.json, "host"), device->json,
                                   route->json});
    json_t *replies;
    devpick_status status = dp_runner_run(&session->snapshot->runner, jobs, &replies);
    if (status == DEVPICK_OK)
        status = take_reply(session, device, route, json_array_get(replies, 0), entry);
    if (status != DEVPICK_OK) {
        dp_put_text(entry, "error", dp_error_message());
        dp_text_separate(&session->failures, "\n");
        dp_text_add(&session->failures, "cannot measure %s: %s", route->spec, dp_error_message());
    }
    json_decref(replies);
    json_decref(jobs);
}

static void measure_all(struct session *session)
{
    const struct dp_snapshot *data = &session->snapshot->data;
    for (const struct devpick_device *device = data->devices;
         device < data->devices + data->device_count; device++)
        for (size_t i = 0; dp_is_usable(device) && i < device->route_count; i++)
            if (can_measure(&device->routes[i])) {
                measure_route(session, device, &device->routes[i]);
                break;
            }
}

static devpick_status measure_named(struct session *session)
{
    devpick_selection *selection;
    devpick_status status = devpick_select(
        session->snapshot, &(devpick_select_options){.spec = session->options->spec}, &selection);
    if (status != DEVPICK_OK)
        return status;
    const struct dp_entrant *entrant = selection->choice.chosen[0];
    const struct devpick_device *device = entrant->device;
    if (can_measure(entrant->route))
        measure_route(session, device, &device->routes[entrant->route - device->routes]);
    else
        status = dp_fail(DEVPICK_ERROR_FAILED, "devpick cannot measure through %s",
                         dp_api_name(entrant->route->api));
    devpick_selection_free(selection);
    return status;
}

devpick_status devpick_measure(devpick_snapshot *snapshot, const devpick_measure_options *options)
{
    static const devpick_measure_options defaults;
    if (!options)
        options = &defaults;
    devpick_status status = dp_check_reserved(options->reserved, DP_COUNT(options->reserved));
    if (status != DEVPICK_OK)
        return status;
    if (!snapshot->is_live)
        return dp_fail(
            DEVPICK_ERROR_ARGUMENT,
            "a saved or captured machine cannot be measured: measure on it, and save that");
    json_decref(snapshot->measure_report);
    snapshot->measure_report = json_array();
    struct session session = {snapshot, options, snapshot->measure_report, {0}};
    if (options->spec)
        status = measure_named(&session);
    else
        measure_all(&session);
    if (session.failures.data)
        status = dp_fail(DEVPICK_ERROR_FAILED, "%s", session.failures.data);
    free(session.failures.data);
    return dp_settle(status);
}

const devpick_value *devpick_measure_report(const devpick_snapshot *snapshot)
{
    return dp_value(snapshot->measure_report);
}
