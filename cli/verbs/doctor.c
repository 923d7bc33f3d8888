#include "common.h"
#include "output.h"

#include <string.h>

enum { INDENT = 7 };

static void print_labelled(enum colour colour, const char *label, const char *text)
{
    printf("%s%-*s%s", paint(stdout, colour), INDENT, label, paint(stdout, PLAIN));
    print_wrapped(stdout, INDENT, text);
}

/* What several GPUs have in common is said once, after the last of them. */
static bool share_remedy(const devpick_value *finding, const devpick_value *next)
{
    static const char *const keys[] = {"id", "advice", "fix"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (strcmp(devpick_value_text(finding, keys[i], ""),
                   devpick_value_text(next, keys[i], "")) != 0)
            return false;
    return true;
}

static void print_finding(const devpick_value *finding, const devpick_value *next)
{
    const char *severity = devpick_value_text(finding, "severity", "");
    print_labelled(strcmp(severity, "fault") == 0 ? RED : YELLOW, severity,
                   devpick_value_text(finding, "message", ""));
    if (share_remedy(finding, next))
        return;
    if (devpick_value_get(finding, "advice"))
        print_labelled(PLAIN, "", devpick_value_text(finding, "advice", ""));
    /* Never wrapped, so that it can be pasted. */
    if (devpick_value_get(finding, "fix"))
        printf("%-*s%s%s%s\n", INDENT, "  fix", paint(stdout, BOLD),
               devpick_value_text(finding, "fix", ""), paint(stdout, PLAIN));
    putchar('\n');
}

static void print_report(const devpick_value *report)
{
    const devpick_value *findings = devpick_value_get(report, "findings");
    for (size_t i = 0; i < devpick_value_count(findings); i++)
        print_finding(devpick_value_at(findings, i), devpick_value_at(findings, i + 1));
    double faults = devpick_value_number(report, "faults", 0);
    double gpus = devpick_value_number(report, "gpus", 0);
    if (faults > 0)
        printf("%s%.0f fault%s.", paint(stdout, RED), faults, faults > 1 ? "s" : "");
    else
        printf("%sNo fault found.", paint(stdout, GREEN));
    fputs(paint(stdout, PLAIN), stdout);
    if (gpus > 0 && devpick_value_get(report, "usable_gpus"))
        printf(" Usable GPUs: %.0f of %.0f.", devpick_value_number(report, "usable_gpus", 0), gpus);
    putchar('\n');
}

static int save_bundle(const devpick_diagnosis *diagnosis, const char *path)
{
    devpick_status status = devpick_diagnosis_save_bundle(diagnosis, path);
    if (status != DEVPICK_OK)
        return fail(status);
    complain("saved the bundle as %s, a tar file", path);
    return 0;
}

static int run(const struct arguments *arguments)
{
    devpick_diagnose_options options = {.snapshot.wake = true};
    if (read_source_options(arguments, &options.snapshot) != 0)
        return EXIT_USAGE;
    devpick_diagnosis *diagnosis;
    devpick_status outcome = devpick_diagnose(&options, &diagnosis);
    if (outcome != DEVPICK_OK)
        return fail(outcome);
    const devpick_value *report = devpick_diagnosis_value(diagnosis);
    int status = 0;
    if (given(arguments, "json"))
        status = print_json(report);
    else
        print_report(report);
    if (status == 0 && given(arguments, "bundle"))
        status = save_bundle(diagnosis, given(arguments, "bundle"));
    if (status == 0 && devpick_value_number(report, "faults", 0) > 0)
        status = EXIT_NO_MATCH;
    devpick_diagnosis_free(diagnosis);
    return status;
}

static const struct flag flags[] = {
    {.name = "bundle",
     .value = "FILE",
     .help = "save a tar file for a bug report, without personal details"},
    {0},
};

const struct verb verb_doctor = {
    .name = "doctor",
    .summary = "Say why a GPU is missing, unusable or slow, and what mends it.",
    .flags = (const struct flag *const[]){flags, json_flags, source_flags, NULL},
    .run = run,
};
