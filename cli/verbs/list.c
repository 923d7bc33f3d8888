#include "common.h"
#include "fleet.h"
#include "listing.h"
#include "output.h"

#include <string.h>

enum format { TABLE, JSON };
static const char *const formats[] = {"table", "json", "csv", "gres", "nfd", "prometheus", NULL};

static int show(devpick_fleet *fleet, size_t format, const char *path)
{
    const devpick_snapshot *single = devpick_fleet_single(fleet);
    if (single && format == JSON && !path)
        return print_json(devpick_snapshot_value(single));
    if (format != TABLE)
        return export_fleet(fleet, formats[format], path);
    if (!single)
        return print_fleet(fleet);
    print_snapshot(single);
    return 0;
}

static int run(const struct arguments *arguments)
{
    size_t format = given(arguments, "json") ? JSON : TABLE;
    if (!given_choice(arguments, "format", formats, &format))
        return EXIT_USAGE;
    const char *path = given(arguments, "output");
    if (path && strcmp(path, "-") == 0)
        path = NULL;
    if (path && format == TABLE) {
        complain("-o needs a --format: json, csv, gres, nfd or prometheus");
        return EXIT_USAGE;
    }
    devpick_fleet *fleet;
    int status = open_fleet(arguments, (devpick_snapshot_options){0}, &fleet);
    if (status == 0)
        status = show(fleet, format, path);
    devpick_fleet_free(fleet);
    return status;
}

static const struct flag flags[] = {
    {.name = "format",
     .value = "FORMAT",
     .help =
         "`table` (default), `json`, `csv`, `gres` (Slurm), `nfd` (Kubernetes) or `prometheus`"},
    {.name = "output", .value = "FILE", .help = "replace FILE with it, in one step", .alias = "o"},
    {0},
};

const struct verb verb_list = {
    .name = "list",
    .summary = "Show the host and every device, or a fleet of hosts.",
    .flags = (const struct flag *const[]){flags, json_flags, source_flags, NULL},
    .run = run,
};
