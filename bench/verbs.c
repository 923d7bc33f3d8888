/* Prints the median seconds that a verb's work takes through the C interface, from nothing to its
 * report: verbs VERB [MACHINE [MODEL or CATALOG]]. Without a machine it asks this one. */
#include "timing.h"

#include <devpick.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static devpick_snapshot_options source;
static const char *subject;

static void must(devpick_status status)
{
    if (status == DEVPICK_OK)
        return;
    fprintf(stderr, "%s\n", devpick_error());
    exit(1);
}

static void render(const devpick_value *report)
{
    char *json;
    must(devpick_value_json(report, false, &json));
    devpick_free(json);
}

static void list(devpick_snapshot *snapshot)
{
    render(devpick_snapshot_value(snapshot));
}

static void choose(devpick_snapshot *snapshot)
{
    devpick_selection *selection;
    must(devpick_select(snapshot, NULL, &selection));
    devpick_selection_free(selection);
}

static void measure(devpick_snapshot *snapshot)
{
    must(devpick_measure(snapshot, &(devpick_measure_options){.spec = "cpu"}));
    render(devpick_measure_report(snapshot));
}

static void dispatch(devpick_snapshot *snapshot)
{
    devpick_operation operation = {0};
    devpick_dispatcher *dispatcher;
    const devpick_value *report;
    must(devpick_parse_operation("gemm 7000x3000x5000", &operation));
    must(devpick_dispatcher_create(snapshot, NULL, &dispatcher));
    must(devpick_dispatch_explain(dispatcher, &operation, &report));
    render(report);
    devpick_dispatcher_free(dispatcher);
}

static void fit(devpick_snapshot *snapshot)
{
    devpick_model *model;
    devpick_plan *plan;
    must(devpick_model_open(subject, NULL, &model));
    must(devpick_fit(snapshot, model, NULL, &plan));
    render(devpick_plan_value(plan));
    devpick_plan_free(plan);
    devpick_model_free(model);
}

static void add_to_catalog(devpick_snapshot *snapshot)
{
    devpick_catalog *catalog;
    const devpick_value *result;
    must(devpick_catalog_open(&(devpick_catalog_options){.folder = subject}, &catalog));
    must(devpick_catalog_add(catalog, snapshot, &result));
    devpick_catalog_close(catalog);
}

static void lease(void)
{
    devpick_snapshot *snapshot;
    devpick_selection *selection;
    devpick_lease *held;
    must(devpick_lease_take(NULL, &snapshot, &selection, &held));
    devpick_lease_release(held);
    devpick_selection_free(selection);
    devpick_snapshot_free(snapshot);
}

static void diagnose(void)
{
    devpick_diagnosis *diagnosis;
    must(devpick_diagnose(&(devpick_diagnose_options){.snapshot = source}, &diagnosis));
    render(devpick_diagnosis_value(diagnosis));
    devpick_diagnosis_free(diagnosis);
}

static const struct verb {
    const char *name;
    void (*on_snapshot)(devpick_snapshot *snapshot);
    void (*alone)(void);
} verbs[] = {
    {"list", list, NULL},         {"select", choose, NULL},   {"measure", measure, NULL},
    {"dispatch", dispatch, NULL}, {"fit", fit, NULL},         {"catalog", add_to_catalog, NULL},
    {"run", NULL, lease},         {"doctor", NULL, diagnose}, {NULL, NULL, NULL},
};

static void perform(const struct verb *verb)
{
    if (verb->alone) {
        verb->alone();
        return;
    }
    devpick_snapshot *snapshot;
    must(devpick_snapshot_take(&source, &snapshot));
    verb->on_snapshot(snapshot);
    devpick_snapshot_free(snapshot);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    enum { ROUNDS = 15 };
    const struct verb *verb = verbs;
    while (argc > 1 && verb->name && strcmp(verb->name, argv[1]) != 0)
        verb++;
    if (argc < 2 || !verb->name)
        return 2;
    source.machine = argc > 2 ? argv[2] : NULL;
    subject = argc > 3 ? argv[3] : NULL;
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = seconds_now();
        perform(verb);
        seconds[round] = seconds_now() - start;
    }
    qsort(seconds, ROUNDS, sizeof *seconds, compare);
    printf("%.9f\n", seconds[ROUNDS / 2]);
    return 0;
}
