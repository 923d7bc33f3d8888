#include "common.h"
#include "listing.h"
#include "output.h"

enum format { TABLE, JSON };
static const char *const formats[] = {"table", "json", NULL};

static int run(const struct arguments *arguments)
{
    size_t format = given(arguments, "json") ? JSON : TABLE;
    if (!given_choice(arguments, "format", formats, &format))
        return EXIT_USAGE;
    devpick_snapshot *snapshot;
    int status = take_snapshot(arguments, false, &snapshot);
    if (status == 0 && format == JSON)
        status = print_json(devpick_snapshot_value(snapshot));
    else if (status == 0)
        print_snapshot(snapshot);
    devpick_snapshot_free(snapshot);
    return status;
}

static const struct flag flags[] = {
    {.name = "format", .value = "FORMAT", .help = "table (default) or json"},
    {0},
};

const struct verb verb_list = {
    .name = "list",
    .summary = "Show the host and every device.",
    .flags = (const struct flag *const[]){flags, json_flags, source_flags, NULL},
    .run = run,
};
