/* Prints the microseconds that one selection takes: select SNAPSHOT COUNT [explained]. */
#include "timing.h"

#include <devpick.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rounds = argc > 3 ? 100 : 2000;
    devpick_snapshot *snapshot;
    if (argc < 3 ||
        devpick_snapshot_take(&(devpick_snapshot_options){.machine = argv[1]}, &snapshot))
        return 1;
    devpick_select_options options = {.count = strtoul(argv[2], NULL, 10)};
    double start = seconds_now();
    for (int round = 0; round < rounds; round++) {
        devpick_selection *selection;
        const devpick_value *report;
        if (devpick_select(snapshot, &options, &selection) ||
            (argc > 3 && devpick_selection_explain(selection, &report)))
            return 1;
        devpick_selection_free(selection);
    }
    printf("%f\n", (seconds_now() - start) / rounds * 1e6);
    devpick_snapshot_free(snapshot);
    return 0;
}
