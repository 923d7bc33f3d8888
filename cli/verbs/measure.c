#include "common.h"
#include "table.h"

static void add_entry(struct table *table, const devpick_value *entry)
{
    static const char *const keys[] = {"fp64_gflops", "fp32_gflops", "memory_gb_s"};
    const devpick_value *measured = devpick_value_get(entry, "measured");
    table_cell(table, BOLD, "%s", devpick_value_text(entry, "spec", ""));
    table_cell(table, PLAIN, "%s", devpick_value_text(entry, "name", ""));
    for (size_t i = 0; i < COUNT(keys); i++)
        table_cell(table, PLAIN, "%s",
                   rate_words(devpick_value_number(measured, keys[i], -1)).text);
    table_cell(table, PLAIN, "%.1f%%", 100 * devpick_value_number(measured, "spread", 0));
    char note[256] = "";
    if (devpick_value_get(measured, "instructions"))
        APPEND(note, "%s on %.0f threads", devpick_value_text(measured, "instructions", ""),
               devpick_value_number(measured, "threads", 0));
    table_note(table, DIM, note);
    table_note(table, YELLOW, devpick_value_text(measured, "note", ""));
    if (devpick_value_flag(measured, "disturbed"))
        table_note(table, YELLOW,
                   "disturbed: something else was using it, so good stored figures stay");
}

static void print_report(const devpick_value *report)
{
    static const struct column columns[] = {{"DEVICE", LEFT},       {"NAME", WRAP},
                                            {"FP64 GFLOPS", RIGHT}, {"FP32 GFLOPS", RIGHT},
                                            {"MEMORY GB/s", RIGHT}, {"SPREAD", RIGHT}};
    struct table table = {.columns = columns, .column_count = COUNT(columns)};
    for (size_t i = 0; i < devpick_value_count(report); i++)
        if (devpick_value_get(devpick_value_at(report, i), "measured"))
            add_entry(&table, devpick_value_at(report, i));
    table_print(&table, stdout);
}

static int measure(const struct arguments *arguments, devpick_snapshot *snapshot)
{
    devpick_status status =
        devpick_measure(snapshot, &(devpick_measure_options){.spec = operand(arguments)});
    int exit_status = status == DEVPICK_OK ? 0 : fail(status);
    const devpick_value *report = devpick_measure_report(snapshot);
    for (size_t i = 0; i < devpick_value_count(report); i++) {
        const char *cause = devpick_value_text(devpick_value_at(report, i), "not_stored", NULL);
        if (cause)
            complain("the figures were not stored: %s", cause);
    }
    if (!given(arguments, "json"))
        print_report(report);
    else if (devpick_value_count(report) && print_json(devpick_snapshot_value(snapshot)) != 0)
        return EXIT_FAILED;
    return exit_status;
}

static int run(const struct arguments *arguments)
{
    devpick_snapshot *snapshot;
    int status = take_snapshot(arguments, true, &snapshot);
    if (status == 0)
        status = measure(arguments, snapshot);
    devpick_snapshot_free(snapshot);
    return status;
}

const struct verb verb_measure = {
    .name = "measure",
    .operands = "[SPEC]",
    .summary = "Measure the device that SPEC names, or every device, and store the figures.",
    .most_operands = 1,
    .flags = (const struct flag *const[]){json_flags, source_flags, NULL},
    .run = run,
};
