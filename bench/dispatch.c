/* Prints the nanoseconds that a verdict, a cost, a break-even size and a split take:
 * dispatch SNAPSHOT OPERATION. */
#include "timing.h"

#include <devpick.h>
#include <stdio.h>

enum call { VERDICT, COST, BREAK_EVEN, SPLIT, CALLS };
enum { ROUNDS = 100000, MOST_DEVICES = 64 };

static devpick_status make(enum call call, const devpick_dispatcher *dispatcher,
                           const devpick_operation *operation)
{
    devpick_verdict verdict;
    devpick_cost cost;
    double number, shares[MOST_DEVICES];
    if (call == VERDICT)
        return devpick_dispatch(dispatcher, operation, &verdict);
    if (call == COST)
        return devpick_dispatch_cost(dispatcher, operation, 1, &cost);
    if (call == BREAK_EVEN)
        return devpick_dispatch_break_even(dispatcher, operation, &number);
    return devpick_dispatch_split(dispatcher, operation, shares, &number);
}

int main(int argc, char **argv)
{
    devpick_snapshot *snapshot;
    devpick_dispatcher *dispatcher;
    devpick_operation operation = {.type = DEVPICK_F64};
    if (argc != 3 || devpick_parse_operation(argv[2], &operation) ||
        devpick_snapshot_take(&(devpick_snapshot_options){.machine = argv[1]}, &snapshot) ||
        devpick_dispatcher_create(snapshot, NULL, &dispatcher) ||
        devpick_dispatcher_count(dispatcher) > MOST_DEVICES)
        return 1;
    uint64_t rows = operation.m;
    for (enum call call = VERDICT; call < CALLS; call++) {
        double start = seconds_now();
        for (uint64_t round = 0; round < ROUNDS; round++) {
            operation.m = rows + round % 61;
            if (make(call, dispatcher, &operation) != DEVPICK_OK)
                return 1;
        }
        printf("%f\n", (seconds_now() - start) / ROUNDS * 1e9);
    }
    devpick_dispatcher_free(dispatcher);
    devpick_snapshot_free(snapshot);
    return 0;
}
