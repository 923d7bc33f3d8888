#include "listing.h"

#include "table.h"
#include "verb.h"

#include <string.h>

enum { NOTE_BYTES = 1024, MOST_PROCESSES = 4 };

static double number(const devpick_value *value, const char *path)
{
    return devpick_value_number(value, path, -1);
}

static const char *comma(const char *text)
{
    return *text ? ", " : "";
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static void describe_cores(const devpick_value *cpu, char text[NOTE_BYTES])
{
    double cores = number(cpu, "cores");
    double logical = number(cpu, "logical");
    if (cores >= 0)
        append(text, NOTE_BYTES, "%s%.0f core%s", comma(text), cores, plural(cores));
    const devpick_value *kinds = devpick_value_get(cpu, "core_kinds");
    for (size_t i = 0; i < devpick_value_count(kinds); i++) {
        const devpick_value *kind = devpick_value_at(kinds, i);
        append(text, NOTE_BYTES, "%s%.0f %s%s", i ? " + " : " (", number(kind, "cores"),
               devpick_value_text(kind, "kind", ""),
               i + 1 == devpick_value_count(kinds) ? ")" : "");
    }
    if (logical > cores)
        append(text, NOTE_BYTES, "%s%.0f thread%s", comma(text), logical, plural(logical));
    if (number(cpu, "numa_nodes") > 1)
        append(text, NOTE_BYTES, ", %.0f NUMA nodes", number(cpu, "numa_nodes"));
    if (number(cpu, "usable") >= 0 && number(cpu, "usable") < logical)
        append(text, NOTE_BYTES, ", %.0f usable here", number(cpu, "usable"));
}

static const char *widest_vectors(const devpick_value *features)
{
    static const char *const names[][2] = {{"avx512f", "AVX-512"}, {"avx2", "AVX2"}, {"avx", "AVX"},
                                           {"sse2", "SSE2"},       {"sve2", "SVE2"}, {"sve", "SVE"},
                                           {"neon", "NEON"}};
    for (size_t n = 0; n < COUNT(names); n++)
        for (size_t i = 0; i < devpick_value_count(features); i++)
            if (strcmp(devpick_value_text(devpick_value_at(features, i), "", ""), names[n][0]) == 0)
                return names[n][1];
    return NULL;
}

static void print_host(const devpick_value *host)
{
    char text[NOTE_BYTES] = "";
    const char *name = devpick_value_text(host, "name", NULL);
    const char *arch = devpick_value_text(host, "arch", NULL);
    APPEND(text, "%s%s%s%s%s", name ? name : "", name ? ": " : "",
           devpick_value_text(host, "os", "unknown OS"), arch ? " " : "", arch ? arch : "");
    describe_cores(devpick_value_get(host, "cpu"), text);
    const char *vectors = widest_vectors(devpick_value_get(host, "cpu.features"));
    if (vectors)
        APPEND(text, ", %s", vectors);
    if (number(host, "memory.total") >= 0)
        APPEND(text, ", %s RAM", size_words(number(host, "memory.total")).text);
    if (number(host, "memory.limit") >= 0)
        APPEND(text, " (limited to %s)", size_words(number(host, "memory.limit")).text);
    fputs(paint(stdout, BOLD), stdout);
    print_wrapped(stdout, 0, text);
    printf("%s\n", paint(stdout, PLAIN));
}

static void describe_speeds(const devpick_value *device, char text[NOTE_BYTES])
{
    const devpick_value *measured = devpick_value_get(device, "apis.0.measured");
    if (!measured)
        return;
    static const char *const figures[][2] = {
        {"fp64_gflops", "GFLOPS FP64"}, {"fp32_gflops", "GFLOPS FP32"}, {"memory_gb_s", "GB/s"}};
    for (size_t i = 0; i < COUNT(figures); i++)
        if (number(measured, figures[i][0]) >= 0)
            append(text, NOTE_BYTES, "%s%s %s", *text ? ", " : "measured ",
                   rate_words(number(measured, figures[i][0])).text, figures[i][1]);
    if (*text && devpick_value_flag(measured, "disturbed"))
        append(text, NOTE_BYTES, " (disturbed)");
}

static void describe_routes(const devpick_device *device, char text[NOTE_BYTES])
{
    const devpick_value *routes = devpick_value_get(devpick_device_value(device), "apis");
    for (size_t i = 0; devpick_device_spec(device) && i < devpick_value_count(routes); i++) {
        const devpick_value *route = devpick_value_at(routes, i);
        const char *spec = devpick_value_text(route, "spec", NULL);
        if (!spec || spec == devpick_device_spec(device))
            continue;
        append(text, NOTE_BYTES, "%s%s", *text ? ", " : "also ", spec);
        const char *driver = devpick_value_text(
            route, "platform", devpick_value_text(route, "properties.driver_name", NULL));
        if (driver && devpick_value_flag(route, "software"))
            append(text, NOTE_BYTES, " (%s)", driver);
    }
}

static void describe_processes(const devpick_value *device, char text[NOTE_BYTES])
{
    const devpick_value *processes = devpick_value_get(device, "processes");
    size_t count = devpick_value_count(processes);
    for (size_t i = 0; i < count && i < MOST_PROCESSES; i++) {
        const devpick_value *process = devpick_value_at(processes, i);
        append(text, NOTE_BYTES, "%s%s %.0f", i ? ", " : "used by ",
               devpick_value_text(process, "name", "process"), number(process, "pid"));
        if (number(process, "memory") >= 0)
            append(text, NOTE_BYTES, " (%s)", size_words(number(process, "memory")).text);
    }
    if (count > MOST_PROCESSES)
        append(text, NOTE_BYTES, " and %zu more", count - MOST_PROCESSES);
}

static void add_notes(struct table *table, const devpick_device *device)
{
    const devpick_value *facts = devpick_device_value(device);
    const char *state = devpick_value_text(facts, "state", "ok");
    bool faulty =
        strcmp(state, "broken") == 0 || strcmp(state, "lost") == 0 || strcmp(state, "denied") == 0;
    const char *reason =
        devpick_value_text(facts, "reason", devpick_value_text(facts, "apis.0.reason", NULL));
    char notes[4][NOTE_BYTES] = {""};
    if (strcmp(state, "ok") != 0)
        APPEND(notes[0], "%s%s", state, reason ? ": " : "");
    APPEND(notes[0], "%s", reason ? reason : "");
    describe_speeds(facts, notes[1]);
    describe_routes(device, notes[2]);
    describe_processes(facts, notes[3]);
    for (size_t i = 0; i < COUNT(notes); i++)
        table_note(table, i == 0 ? (faulty ? RED : YELLOW) : DIM, notes[i]);
}

static void add_memory(struct table *table, const devpick_device *device)
{
    const devpick_value *facts = devpick_device_value(device);
    double total = number(facts, "memory.total");
    double unused = number(facts, "memory.free");
    double share = total > 0 && unused >= 0 ? 1 - unused / total : -1;
    table_cell(table, fullness_colour(share), "%s", share >= 0 ? bar(share).text : "");
    bool shared = devpick_value_flag(facts, "memory.unified") && unused < 0;
    table_cell(table, PLAIN, "%s", shared ? "shared" : size_words(unused).text);
    table_cell(table, PLAIN, "%s", size_words(total).text);
    table_cell(table, PLAIN, "%s", size_words(number(facts, "budget.limit")).text);
}

static void add_device(struct table *table, const devpick_device *device)
{
    const devpick_value *facts = devpick_device_value(device);
    const char *spec = devpick_device_spec(device);
    const char *label = spec ? spec : devpick_value_text(facts, "pci", "-");
    /* A UUID's prefix is a spec too. */
    int length = strcmp(label, devpick_value_text(facts, "uuid", "")) == 0 ? 12 : 24;
    table_cell(table, spec ? BOLD : DIM, "%.*s", length, label);
    const char *sm = devpick_value_text(facts, "apis.0.sm", NULL);
    table_cell(table, spec ? PLAIN : DIM, "%s%s%s", devpick_device_name(device), sm ? " " : "",
               sm ? sm : "");
    add_memory(table, device);
    double load = number(facts, "utilization");
    if (load >= 0)
        table_cell(table, fullness_colour(load / 100), "%.0f%%", load);
    else
        table_cell(table, PLAIN, "%s", "");
    add_notes(table, device);
}

/* Those of devices stand in the table already. */
static void print_driver_faults(const devpick_snapshot *snapshot)
{
    const devpick_value *faults = devpick_snapshot_faults(snapshot);
    for (size_t i = 0, printed = 0; i < devpick_value_count(faults); i++) {
        const devpick_value *fault = devpick_value_at(faults, i);
        if (!devpick_value_get(fault, "backend"))
            continue;
        printf("%s%s", printed++ ? "" : "\n", paint(stdout, RED));
        print_wrapped(stdout, 0, devpick_value_text(fault, "message", ""));
        fputs(paint(stdout, PLAIN), stdout);
    }
}

void print_snapshot(const devpick_snapshot *snapshot)
{
    static const struct column columns[] = {{"DEVICE", LEFT}, {"NAME", WRAP},   {"USED", LEFT},
                                            {"FREE", RIGHT},  {"TOTAL", RIGHT}, {"BUDGET", RIGHT},
                                            {"LOAD", RIGHT}};
    print_host(devpick_value_get(devpick_snapshot_value(snapshot), "host"));
    struct table table = {.columns = columns, .column_count = COUNT(columns)};
    for (size_t i = 0; i < devpick_snapshot_count(snapshot); i++)
        add_device(&table, devpick_snapshot_device(snapshot, i));
    table_print(&table, stdout);
    print_driver_faults(snapshot);
}
