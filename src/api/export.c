#include "export/export.h"

#include "api/fleet.h"
#include "base/flow.h"

#include <stdlib.h>
#include <string.h>

enum format { JSON, CSV, GRES, NFD, PROMETHEUS };
static const char *const names[] = {"json", "csv", "gres", "nfd", "prometheus"};
static const struct dp_format *const formats[] = {NULL, &dp_format_csv, &dp_format_gres,
                                                  &dp_format_nfd, &dp_format_prometheus};

struct job {
    const struct dp_format *format; /* NULL is JSON */
    bool in_fleet;
};

static void write_part(const void *context, const devpick_snapshot *snapshot, void *result)
{
    const struct job *job = context;
    struct dp_part *part = result;
    part->snapshot = &snapshot->data;
    part->in_fleet = job->in_fleet;
    part->named = job->in_fleet || dp_get_text(snapshot->data.json, "host.name");
    if (job->format) {
        job->format->write(part);
        char *tight = part->text.data ? realloc(part->text.data, part->text.length + 1) : NULL;
        part->text.data = tight ? tight : part->text.data;
        return;
    }
    if (job->in_fleet)
        json_object_del(snapshot->data.json, "label");
    part->text.data = dp_json_dump(snapshot->data.json, false);
}

static void discard_part(void *result)
{
    struct dp_part *part = result;
    free(part->text.data);
    free(part->omissions.data);
}

/* A host that goes by another name than its own keeps it, as `label`. */
static bool write_json(const struct dp_survey *survey, struct dp_sink sink)
{
    const struct dp_fleet *fleet = &survey->fleet->data;
    struct dp_text line = {0};
    bool accepted = true;
    for (size_t host = 0; accepted && host < fleet->host_count; host++) {
        const struct dp_record *record = &fleet->records[fleet->hosts[host]];
        const struct dp_part *part = dp_survey_result(survey, host);
        line.length = 0;
        dp_pool_expand(&fleet->pool, part->text.data, &line);
        if (line.length && part->in_fleet &&
            (!record->own_name || strcmp(record->name, record->own_name) != 0)) {
            line.length--;
            dp_text_add(&line, ",\"label\":\"%s\"}", record->name);
        }
        dp_export_add(&line, "\n");
        accepted = sink.write(sink.context, line.data, line.length);
    }
    free(line.data);
    return accepted;
}

static devpick_status write_all(const struct dp_survey *survey, struct dp_sink sink)
{
    const struct dp_fleet *fleet = &survey->fleet->data;
    const struct job *job = survey->context;
    struct dp_named_part *parts = calloc(fleet->host_count, sizeof *parts);
    if (!parts)
        return dp_fail_memory();
    for (size_t host = 0; host < fleet->host_count; host++) {
        const struct dp_part *part = dp_survey_result(survey, host);
        const char *name = job->in_fleet ? dp_fleet_name(fleet, host) : fleet->records->own_name;
        parts[host] = (struct dp_named_part){name ? name : "", dp_text_get(&part->text)};
    }
    bool accepted = job->format ? dp_export_join(job->format, parts, fleet->host_count, sink)
                                : write_json(survey, sink);
    free(parts);
    return dp_settle(accepted ? DEVPICK_OK
                              : dp_fail(DEVPICK_ERROR_FAILED, "the export could not be written"));
}

static bool write_to_stream(void *stream, const char *bytes, size_t count)
{
    return fwrite(bytes, 1, count, stream) == count;
}

static devpick_status publish(const struct dp_survey *survey, const char *path)
{
    struct dp_publication file;
    devpick_status status = dp_publication_start(path, &file);
    if (status != DEVPICK_OK)
        return status;
    return dp_publication_end(&file,
                              write_all(survey, (struct dp_sink){write_to_stream, file.stream}));
}

static devpick_status note_omissions(const struct dp_survey *survey)
{
    devpick_fleet *fleet = survey->fleet;
    bool omits = false, has_gpus = false;
    for (size_t host = 0; host < fleet->data.host_count; host++) {
        struct dp_part *part = dp_survey_result(survey, host);
        omits |= part->omissions.length > 0;
        has_gpus |= part->has_gpus;
        char *cursor = part->omissions.data;
        for (const char *line; (line = dp_split(&cursor, '\n')) && *line;) {
            json_t *problem = dp_append(fleet->problems, json_pack("{ss}", "id", "omitted"));
            dp_put_text(problem, "host", fleet->single ? NULL : dp_fleet_name(&fleet->data, host));
            dp_put_text(problem, "message", line);
        }
    }
    /* A file that has lost every GPU must not replace a good one. */
    return omits && !has_gpus
               ? dp_fail(DEVPICK_ERROR_FAILED, "nothing is written, since every GPU is left out")
               : DEVPICK_OK;
}

devpick_status devpick_export(devpick_fleet *fleet, const devpick_export_options *options)
{
    if (!options || !options->format || !(options->path ? *options->path : options->write != NULL))
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "an export needs a format, and a file to write");
    devpick_status status = dp_check_reserved(options->reserved, DP_COUNT(options->reserved));
    if (status != DEVPICK_OK)
        return status;
    int format = dp_choose("format", options->format, names, DP_COUNT(names));
    if (format < 0)
        return DEVPICK_ERROR_ARGUMENT;
    struct job job = {formats[format], !fleet->single};
    struct dp_survey survey = {.visit = write_part,
                               .discard = discard_part,
                               .context = &job,
                               .result_size = sizeof(struct dp_part),
                               .keep_tickets = format == JSON};
    status = dp_survey_run_on_some(fleet, &survey);
    if (status == DEVPICK_OK && format == NFD && fleet->data.host_count > 1)
        status = dp_fail(DEVPICK_ERROR_ARGUMENT,
                         "nfd labels describe one node, and this is a fleet: run it on each node");
    if (status == DEVPICK_OK)
        status = note_omissions(&survey);
    if (status == DEVPICK_OK)
        status = options->path
                     ? publish(&survey, options->path)
                     : write_all(&survey, (struct dp_sink){options->write, options->context});
    dp_survey_end(&survey);
    return status;
}
