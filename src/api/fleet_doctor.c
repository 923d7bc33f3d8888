#include "api/fleet.h"
#include "decide/diagnose/exam.h"
#include "decide/diagnose/siblings.h"

#include <stdlib.h>
#include <string.h>

static const double DEFAULT_TOLERANCE = 10;

struct result {
    json_t *report;
    struct dp_sibling *samples;
    size_t sample_count;
};

struct review {
    struct dp_survey survey;
    struct dp_standard standard;
    json_t *wanted;      /* the names in the hosts' file */
    struct dp_exam exam; /* for the fleet's findings */
    json_t *absent;      /* a set of the hosts that gave no snapshot */
};

static void examine(const void *context, const devpick_snapshot *snapshot, void *slot)
{
    const struct dp_standard *standard = context;
    struct result *result = slot;
    result->report = dp_diagnose_against(&snapshot->data, standard->snapshot ? standard : NULL);
    result->sample_count = dp_siblings_take(&snapshot->data, &result->samples);
}

static void discard(void *slot)
{
    struct result *result = slot;
    json_decref(result->report);
    dp_siblings_free(result->samples, result->sample_count);
}

static void add_absent(struct review *review, const char *id, const char *host, const char *why)
{
    json_t *finding = dp_finding_add(&review->exam, DP_FAULT, id, NULL, "%c%s",
                                     *why >= 'a' && *why <= 'z' ? *why - 'a' + 'A' : *why, why + 1);
    dp_put_text(finding, "host", host);
    dp_name_set_add(review->absent, host);
}

static void check_attendance(struct review *review)
{
    const struct dp_fleet *fleet = &review->survey.fleet->data;
    size_t index;
    const json_t *entry;
    json_array_foreach (fleet->problems, index, entry) {
        const char *host = dp_get_text_or(entry, "host", "");
        const char *message = dp_get_text_or(entry, "message", "?");
        if (dp_get_is(entry, "id", "repeated"))
            dp_put_text(dp_finding_add(&review->exam, DP_NOTE, "repeated", NULL, "%s", message),
                        "host", host);
        else
            add_absent(review, dp_get_text(entry, "id"), host, message);
    }
    json_array_foreach (review->wanted, index, entry) {
        const char *host = json_string_value(entry);
        if (!dp_name_set_has(fleet->answered, host) && !dp_name_set_has(review->absent, host))
            add_absent(review, "no_answer", host, "it never answered");
    }
}

static void check_siblings(struct review *review)
{
    const struct dp_fleet *fleet = &review->survey.fleet->data;
    size_t count = 0;
    for (size_t host = 0; host < fleet->host_count; host++)
        count += ((struct result *)dp_survey_result(&review->survey, host))->sample_count;
    struct dp_sibling **samples = calloc(count + 1, sizeof(struct dp_sibling *));
    if (!samples) {
        dp_note_out_of_memory();
        return;
    }
    for (size_t host = 0, filled = 0; host < fleet->host_count; host++) {
        struct result *result = dp_survey_result(&review->survey, host);
        for (size_t i = 0; i < result->sample_count; i++) {
            result->samples[i].host = dp_fleet_name(fleet, host);
            samples[filled++] = &result->samples[i];
        }
    }
    json_t *faults = review->exam.findings[DP_FAULT];
    if (!dp_check_siblings(samples, count, review->standard.tolerance, faults) &&
        fleet->host_count > 1)
        dp_finding_advise(dp_finding_add(&review->exam, DP_NOTE, "not_compared", NULL,
                                         "No speeds were compared, since no two cards of one model "
                                         "have been measured"),
                          "Collect 'devpick measure --json' from each host.", NULL);
    free(samples);
}

static void add_host(struct review *review, size_t host, json_t *report)
{
    const devpick_fleet *fleet = review->survey.fleet;
    const json_t *own = ((struct result *)dp_survey_result(&review->survey, host))->report;
    static const char *const counts[] = {"gpus", "usable_gpus"};
    for (size_t i = 0; i < DP_COUNT(counts); i++)
        if (dp_get(own, counts[i]))
            dp_put_integer(report, counts[i],
                           json_integer_value(dp_get(report, counts[i])) +
                               dp_get_integer(own, counts[i]));
    size_t index;
    json_t *finding;
    json_array_foreach (dp_get(own, "findings"), index, finding) {
        dp_put_text(finding, "host", fleet->single ? NULL : dp_fleet_name(&fleet->data, host));
        bool fault = dp_get_is(finding, "severity", "fault");
        dp_append(review->exam.findings[fault ? DP_FAULT : DP_NOTE], json_incref(finding));
    }
}

static void count_hosts(const struct review *review, json_t *report)
{
    const struct dp_fleet *fleet = &review->survey.fleet->data;
    json_t *faulty = json_object();
    size_t index;
    const json_t *finding;
    json_array_foreach (review->exam.findings[DP_FAULT], index, finding)
        dp_put_flag(faulty, dp_get_text_or(finding, "host", ""), true);
    int64_t good = 0;
    for (size_t host = 0; host < fleet->host_count; host++)
        good += !json_object_get(faulty, dp_fleet_name(fleet, host));
    dp_put_integer(report, "hosts", good + (int64_t)json_object_size(faulty));
    dp_put_integer(report, "good_hosts", good);
    json_decref(faulty);
}

static void write_report(struct review *review, json_t *report)
{
    const devpick_fleet *fleet = review->survey.fleet;
    json_t *const *findings = review->exam.findings;
    dp_put_integer(report, "gpus", 0);
    check_attendance(review);
    for (size_t host = 0; host < fleet->data.host_count; host++)
        add_host(review, host, report);
    if (!fleet->single) {
        check_siblings(review);
        count_hosts(review, report);
    }
    dp_put_integer(report, "faults", (int64_t)json_array_size(findings[DP_FAULT]));
    dp_put_integer(report, "notes", (int64_t)json_array_size(findings[DP_NOTE]));
    if (json_array_extend(dp_array_in(report, "findings"), findings[DP_FAULT]) != 0 ||
        json_array_extend(dp_array_in(report, "findings"), findings[DP_NOTE]) != 0)
        dp_note_out_of_memory();
}

static devpick_status read_standard(const devpick_fleet *fleet, const char *path,
                                    devpick_snapshot **good)
{
    devpick_snapshot_options source = {.machine = path, .apis = fleet->options.apis};
    devpick_fleet *file;
    struct dp_survey survey = {.visit = examine,
                               .discard = discard,
                               .context = &(struct dp_standard){0},
                               .result_size = sizeof(struct result)};
    devpick_status status = devpick_fleet_open(&source, &file);
    if (status == DEVPICK_OK)
        status = dp_survey_run(file, &survey);
    if (status == DEVPICK_OK)
        status =
            file->data.host_count == 1
                ? dp_fleet_snapshot(file, 0, good)
                : dp_fail(DEVPICK_ERROR_FILE, "%s has %zu hosts: expect one good host's snapshot",
                          path, file->data.host_count);
    dp_survey_end(&survey);
    devpick_fleet_free(file);
    return status;
}

/* A machine that can be asked is asked afresh, and for its surroundings too. */
static devpick_status examine_all(devpick_fleet *fleet, struct dp_survey *survey)
{
    if (fleet->options.machine)
        return dp_survey_run(fleet, survey);
    devpick_snapshot *opened = fleet->single;
    devpick_snapshot_options source = fleet->options;
    source.fresh = true;
    devpick_status status = dp_snapshot_take(
        &source, (struct dp_snapshot_extras){.surroundings = true}, &fleet->single);
    if (status == DEVPICK_OK)
        status = dp_survey_run(fleet, survey);
    devpick_snapshot_free(fleet->single);
    fleet->single = opened;
    return status;
}

static bool is_stdin(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static devpick_status check_options(const devpick_fleet *fleet,
                                    const devpick_fleet_diagnose_options *options)
{
    if (!(options->tolerance >= 0 && options->tolerance < 100))
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "the tolerance must be a percentage below 100");
    if (is_stdin(fleet->options.machine) + is_stdin(options->expect) + is_stdin(options->hosts) > 1)
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "only one thing can come from standard input");
    return dp_check_reserved(options->reserved, DP_COUNT(options->reserved));
}

devpick_status devpick_fleet_diagnose(devpick_fleet *fleet,
                                      const devpick_fleet_diagnose_options *options,
                                      const devpick_value **report)
{
    static const devpick_fleet_diagnose_options defaults;
    options = options ? options : &defaults;
    struct review review = {
        .survey = {examine, discard, &review.standard, .result_size = sizeof(struct result)},
        .standard.tolerance =
            (options->tolerance > 0 ? options->tolerance : DEFAULT_TOLERANCE) / 100,
        .wanted = json_array(),
        .exam.findings = {json_array(), json_array()},
        .absent = json_object(),
    };
    devpick_snapshot *good = NULL;
    devpick_status status = check_options(fleet, options);
    if (status == DEVPICK_OK && options->expect)
        status = read_standard(fleet, options->expect, &good);
    if (status == DEVPICK_OK && options->hosts)
        status = dp_names_load(options->hosts, review.wanted);
    if (status == DEVPICK_OK && fleet->single)
        status = dp_compare_with_catalog(fleet->single, options->catalog);
    review.standard.snapshot = good ? &good->data : NULL;
    json_t *answer = json_object();
    if (status == DEVPICK_OK && (status = examine_all(fleet, &review.survey)) == DEVPICK_OK)
        write_report(&review, answer);
    dp_survey_end(&review.survey);
    devpick_snapshot_free(good);
    json_decref(review.wanted);
    json_decref(review.exam.findings[DP_FAULT]);
    json_decref(review.exam.findings[DP_NOTE]);
    json_decref(review.absent);
    return dp_fleet_answer(fleet, status, answer, report);
}
