/* Properties of dispatch, over seeded random machines and operations. */
#include "api/handles.h"
#include "decide/budget.h"
#include "decide/dispatch/work.h"
#include "unit.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { MACHINES = 150, OPERATIONS = 60, MOST_GPUS = 6, THREADS = 4 };

static unsigned below(unsigned count)
{
    return (unsigned)random_below(count);
}

/* Every order of magnitude is as likely. */
static double between(double low, double high)
{
    return round(low * pow(high / low, below(1 << 30) / 0x1p30));
}

static json_t *random_gpu(unsigned index)
{
    json_t *gpu = json_object();
    dp_put_format(gpu, "id", "gpu-%u", index);
    dp_put_text(gpu, "kind", below(5) ? "discrete" : "integrated");
    dp_put_integer(gpu, "utilization", below(3) ? 0 : below(101));
    dp_put_real(dp_object_in(gpu, "memory"), "total", below(3) ? between(4e6, 1e11) : 8e9);
    json_t *rated = dp_object_in(gpu, "rated");
    dp_put_real(rated, "fp32_gflops", between(100, 1e5));
    dp_put_real(rated, "fp64_gflops", below(5) ? between(10, 5e4) : DP_UNKNOWN);
    dp_put_real(rated, "memory_gb_s", between(20, 5000));
    json_t *route = dp_append(dp_array_in(gpu, "apis"), json_object());
    dp_put_text(route, "api", "cuda");
    dp_put_format(route, "spec", "cuda:%u", index);
    dp_put_real(dp_object_in(route, "measured"), "h2d_gb_s", below(2) ? between(1, 60) : -1);
    return gpu;
}

static devpick_dispatcher *random_machine(devpick_snapshot *snapshot)
{
    int cores = (int)between(1, 128);
    json_t *json = json_pack("{s:i,s:{s:{s:i,s:i}}}", "format", 1, "host", "cpu", "cores", cores,
                             "last_level_cache", (int)between(1e6, 5e8));
    json_t *devices = dp_array_in(json, "devices");
    for (unsigned i = 0, count = below(MOST_GPUS + 1); i < count; i++)
        dp_append(devices, random_gpu(i));
    assert_int_equal(dp_snapshot_open(json, DP_ALL_APIS, &snapshot->data), DEVPICK_OK);
    dp_budgets_apply(&snapshot->data, DP_UNKNOWN);
    devpick_dispatcher *dispatcher;
    assert_int_equal(devpick_dispatcher_create(snapshot, NULL, &dispatcher), DEVPICK_OK);
    return dispatcher;
}

static devpick_operation random_operation(void)
{
    devpick_operation operation = {.kind = below(3)};
    operation.type = below(2);
    operation.place = below(3);
    operation.m = (uint64_t)between(1, 1e7);
    operation.n = (uint64_t)between(1, 1e7);
    operation.k = (uint64_t)between(1, 1e7);
    operation.flops = between(1, 1e16);
    operation.bytes = between(1, 1e13);
    return operation;
}

typedef void property(const devpick_dispatcher *dispatcher, const devpick_operation *operation);

static void for_all(property *check)
{
    for (int machine = 0; machine < MACHINES; machine++) {
        devpick_snapshot snapshot = {0};
        devpick_dispatcher *dispatcher = random_machine(&snapshot);
        for (int i = 0; i < OPERATIONS; i++) {
            devpick_operation operation = random_operation();
            check(dispatcher, &operation);
        }
        devpick_dispatcher_free(dispatcher);
        dp_snapshot_close(&snapshot.data);
    }
}

static devpick_verdict verdict_of(const devpick_dispatcher *dispatcher,
                                  const devpick_operation *operation)
{
    devpick_verdict verdict;
    assert_int_equal(devpick_dispatch(dispatcher, operation, &verdict), DEVPICK_OK);
    return verdict;
}

static devpick_cost cost_of(const devpick_dispatcher *dispatcher,
                            const devpick_operation *operation, size_t index)
{
    devpick_cost cost;
    assert_int_equal(devpick_dispatch_cost(dispatcher, operation, index, &cost), DEVPICK_OK);
    return cost;
}

static bool near(double a, double b)
{
    return fabs(a - b) <= 1e-9 * fmax(a, b);
}

static void winner_is_fastest(const devpick_dispatcher *dispatcher,
                              const devpick_operation *operation)
{
    devpick_verdict verdict = verdict_of(dispatcher, operation);
    devpick_cost winner = cost_of(dispatcher, operation, verdict.index);
    assert_string_equal(verdict.spec, winner.spec);
    assert_true(near(winner.seconds, fmin(verdict.cpu_seconds, verdict.device_seconds)));
    for (size_t i = 0; i < devpick_dispatcher_count(dispatcher); i++) {
        devpick_cost cost = cost_of(dispatcher, operation, i);
        assert_true(winner.seconds <= cost.seconds * (1 + 1e-9));
        assert_true(isinf(cost.seconds) ||
                    near(cost.seconds, fmax(cost.compute_seconds, cost.memory_seconds) +
                                           cost.transfer_seconds + cost.launch_seconds));
    }
}

static void chunks_fit_and_cover(const devpick_dispatcher *dispatcher,
                                 const devpick_operation *operation)
{
    struct dp_work whole, chunk;
    assert_int_equal(dp_work_read(operation, &whole), DEVPICK_OK);
    for (size_t i = 1; i < devpick_dispatcher_count(dispatcher); i++) {
        devpick_cost cost = cost_of(dispatcher, operation, i);
        if (isinf(cost.seconds))
            continue;
        double budget = (double)devpick_device_budget(cost.device).dispatch;
        devpick_operation part = *operation;
        part.m = cost.chunk_m;
        part.n = cost.chunk_n;
        part.k = cost.chunk_k;
        part.bytes /= (double)cost.chunks;
        assert_int_equal(dp_work_read(&part, &chunk), DEVPICK_OK);
        assert_true(chunk.bytes <= budget);
        assert_int_equal(cost.chunks == 1, whole.bytes <= budget);
        assert_true(chunk.flops * (double)cost.chunks >= whole.flops * (1 - 1e-9));
        if (cost.device->unified)
            assert_true(cost.transfer_seconds == 0);
        else if (operation->place != DEVPICK_RESIDENT)
            assert_true(cost.transfer_bytes >= whole.bytes * (1 - 1e-9));
    }
}

static void nearer_data_is_no_slower(const devpick_dispatcher *dispatcher,
                                     const devpick_operation *operation)
{
    devpick_operation on_host = *operation;
    on_host.place = DEVPICK_HOST;
    assert_true(verdict_of(dispatcher, operation).device_seconds <=
                verdict_of(dispatcher, &on_host).device_seconds);
}

static bool wins_at(const devpick_dispatcher *dispatcher, devpick_operation operation, double size)
{
    operation.m = operation.n = operation.k = (uint64_t)size;
    operation.bytes *= size / operation.flops;
    operation.flops = size;
    return verdict_of(dispatcher, &operation).index != 0;
}

static void verdict_turns_at_break_even(const devpick_dispatcher *dispatcher,
                                        const devpick_operation *operation)
{
    double size;
    assert_int_equal(devpick_dispatch_break_even(dispatcher, operation, &size), DEVPICK_OK);
    if (isinf(size)) {
        assert_false(wins_at(dispatcher, *operation, 1000));
        return;
    }
    assert_true(wins_at(dispatcher, *operation, size));
    assert_false(wins_at(dispatcher, *operation, size - 1));
}

static void split_finishes_together(const devpick_dispatcher *dispatcher,
                                    const devpick_operation *operation)
{
    double shares[MOST_GPUS + 1], seconds;
    assert_int_equal(devpick_dispatch_split(dispatcher, operation, shares, &seconds), DEVPICK_OK);
    assert_true(shares[0] == 0);
    assert_true(seconds <= verdict_of(dispatcher, operation).device_seconds);
    double sum = 0, first = INFINITY;
    bool chunked = false;
    for (size_t i = 1; i < devpick_dispatcher_count(dispatcher); i++) {
        assert_true(shares[i] >= 0);
        sum += shares[i];
        chunked |= cost_of(dispatcher, operation, i).chunks > 1;
        devpick_operation part = *operation;
        uint64_t *side = part.kind == DEVPICK_GEMM && part.n > part.m ? &part.n : &part.m;
        /* Rounded up, so that a part takes no less than its share's time. */
        *side = (uint64_t)ceil((double)*side * shares[i]);
        part.flops *= shares[i];
        part.bytes *= shares[i];
        if (shares[i] > 0)
            first = fmin(first, cost_of(dispatcher, &part, i).seconds);
    }
    assert_true(fabs(sum - !isinf(seconds)) < 1e-9);
    /* Chunks make times jump, so there may be no shares that end together. */
    assert_true(chunked || first >= seconds * 0.98);
}

static void empty_work_stays_and_bad_work_fails(const devpick_dispatcher *dispatcher,
                                                const devpick_operation *operation)
{
    devpick_operation empty = *operation;
    empty.m = 0;
    empty.flops = empty.bytes = 0;
    assert_string_equal(verdict_of(dispatcher, &empty).spec, "cpu");
    split_finishes_together(dispatcher, &empty);
    const devpick_operation bad[] = {{.kind = DEVPICK_RAW, .flops = NAN},
                                     {.kind = DEVPICK_RAW, .bytes = -1},
                                     {.kind = DEVPICK_RAW, .flops = INFINITY},
                                     {.m = UINT64_MAX, .n = UINT64_MAX, .k = UINT64_MAX},
                                     {.reserved = {0, 1}}};
    devpick_verdict verdict;
    for (size_t i = 0; i < DP_COUNT(bad); i++)
        assert_int_equal(devpick_dispatch(dispatcher, &bad[i], &verdict), DEVPICK_ERROR_ARGUMENT);
    devpick_cost cost;
    size_t past_the_end = devpick_dispatcher_count(dispatcher);
    assert_int_equal(devpick_dispatch_cost(dispatcher, operation, past_the_end, &cost),
                     DEVPICK_ERROR_ARGUMENT);
}

#define PROPERTY(name)                                                                             \
    static void test_##name(void **state)                                                          \
    {                                                                                              \
        (void)state;                                                                               \
        for_all(name);                                                                             \
    }

PROPERTY(winner_is_fastest)
PROPERTY(chunks_fit_and_cover)
PROPERTY(nearer_data_is_no_slower)
PROPERTY(verdict_turns_at_break_even)
PROPERTY(split_finishes_together)
PROPERTY(empty_work_stays_and_bad_work_fails)

struct tally {
    const devpick_dispatcher *dispatcher;
    pthread_t thread;
    double seconds;
};

static void *add_up(void *argument)
{
    struct tally *tally = argument;
    for (uint64_t side = 1; side < 20000; side++) {
        devpick_verdict verdict;
        if (devpick_dispatch(tally->dispatcher, &(devpick_operation){.m = side, .n = side, .k = 99},
                             &verdict) == DEVPICK_OK)
            tally->seconds += fmin(verdict.cpu_seconds, verdict.device_seconds);
    }
    return NULL;
}

static void test_threads_share_a_dispatcher(void **state)
{
    (void)state;
    devpick_snapshot snapshot = {0};
    devpick_dispatcher *dispatcher = random_machine(&snapshot);
    struct tally alone = {.dispatcher = dispatcher}, tallies[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tallies[i] = alone;
        assert_int_equal(pthread_create(&tallies[i].thread, NULL, add_up, &tallies[i]), 0);
    }
    add_up(&alone);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(tallies[i].thread, NULL);
        assert_true(alone.seconds > 0 && tallies[i].seconds == alone.seconds);
    }
    devpick_dispatcher_free(dispatcher);
    dp_snapshot_close(&snapshot.data);
}

int main(void)
{
    unsetenv("DEVPICK_DEVICE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_winner_is_fastest),
        cmocka_unit_test(test_chunks_fit_and_cover),
        cmocka_unit_test(test_nearer_data_is_no_slower),
        cmocka_unit_test(test_verdict_turns_at_break_even),
        cmocka_unit_test(test_split_finishes_together),
        cmocka_unit_test(test_empty_work_stays_and_bad_work_fails),
        cmocka_unit_test(test_threads_share_a_dispatcher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
