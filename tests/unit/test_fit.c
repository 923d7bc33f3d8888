#include "base/text.h"
#include "decide/fit/arena.h"
#include "decide/fit/graph.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool overlap(struct dp_arena_span a, struct dp_arena_span b)
{
    return a.bytes && b.bytes && a.chunk == b.chunk && a.start < b.start + b.bytes &&
           b.start < a.start + a.bytes;
}

static void spans_never_overlap_and_the_peak_covers_them(void **state)
{
    (void)state;
    static struct dp_arena arena;
    for (int round = 0; round < 50; round++) {
        struct dp_arena_span spans[24] = {{0}};
        uint64_t live = 0;
        dp_arena_init(&arena, round % 2 ? 1000 : 0);
        for (int step = 0; step < 500; step++) {
            struct dp_arena_span *span = &spans[random_below(DP_COUNT(spans))];
            if (span->bytes)
                dp_arena_give_back(&arena, *span);
            live -= span->bytes;
            *span = dp_arena_take(&arena, (uint64_t)random_below(1200));
            live += span->bytes;
            for (size_t i = 0; i < DP_COUNT(spans); i++)
                assert_true(&spans[i] == span || !overlap(spans[i], *span));
            assert_true(dp_arena_peak(&arena) >= live);
        }
    }
}

/* Two products on device 0 with the host's weights, then an update. */
static void peaks_of_a_chain(unsigned stages, uint64_t peaks[DP_GRAPH_DEVICES])
{
    struct dp_graph graph = {0};
    dp_graph_begin(&graph, stages);
    dp_node x = dp_graph_input(&graph, 1, 10);
    for (int i = 0; i < 2; i++)
        x = dp_graph_make(&graph, 10, DP_FROM(dp_graph_weight(&graph, 1, 100), x));
    dp_graph_update(&graph, DP_FROM(x));
    dp_graph_peaks(&graph, 0, peaks);
    dp_graph_free(&graph);
}

static void copied_weights_take_turns_unless_batches_overlap(void **state)
{
    (void)state;
    uint64_t peaks[DP_GRAPH_DEVICES];
    peaks_of_a_chain(1, peaks);
    assert_int_equal(peaks[0], 100 + 10 + 10);
    assert_int_equal(peaks[1], 10);
    peaks_of_a_chain(4, peaks);
    assert_int_equal(peaks[0], 4 * (100 + 100 + 10) + 10 + 10);
    assert_int_equal(peaks[1], 4 * 10);
}

static void add_number(struct dp_text *header, uint64_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        dp_text_add_bytes(header, &(char){(char)(number >> 8 * i)}, 1);
}

static void add_string(struct dp_text *header, const char *text)
{
    add_number(header, strlen(text), 8);
    dp_text_add(header, "%s", text);
}

/* Two blocks of 2 GiB each, and an output of 2 GiB. */
static struct dp_text make_header(void)
{
    static const char *const tensors[] = {"blk.0.attn_output.weight", "blk.1.ffn_down_exps.weight",
                                          "output.weight"};
    static const struct {
        const char *key;
        unsigned value;
    } numbers[] = {{"llama.block_count", 2},           {"llama.embedding_length", 4096},
                   {"llama.attention.head_count", 32}, {"llama.context_length", 4096},
                   {"llama.expert_count", 8},          {"llama.expert_used_count", 2}};
    struct dp_text header = {0};
    dp_text_add(&header, "GGUF");
    add_number(&header, 3, 4);
    add_number(&header, DP_COUNT(tensors), 8);
    add_number(&header, DP_COUNT(numbers) + 1, 8);
    add_string(&header, "general.architecture");
    add_number(&header, 8, 4);
    add_string(&header, "llama");
    for (size_t i = 0; i < DP_COUNT(numbers); i++) {
        add_string(&header, numbers[i].key);
        add_number(&header, 4, 4);
        add_number(&header, numbers[i].value, 4);
    }
    for (size_t i = 0; i < DP_COUNT(tensors); i++) {
        add_string(&header, tensors[i]);
        add_number(&header, 2, 4);
        add_number(&header, 1 << 17, 8);
        add_number(&header, 1 << 12, 8);
        add_number(&header, 0, 4);
        add_number(&header, (uint64_t)i << 31, 8);
    }
    return header;
}

static void feed_stdin(const char *bytes, size_t count)
{
    FILE *file = fopen("test_fit.input", "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    fclose(file);
    assert_non_null(freopen("test_fit.input", "rb", stdin));
    remove("test_fit.input");
}

static devpick_snapshot *machine_with_one_card(void)
{
    static const char json[] =
        "{\"format\":1,\"host\":{\"memory\":{\"total\":68719476736}},\"devices\":[{\"id\":\"a\","
        "\"name\":\"Card\",\"kind\":\"discrete\",\"memory\":{\"total\":6442450944},"
        "\"apis\":[{\"api\":\"cuda\",\"spec\":\"cuda:0\"}]}]}";
    devpick_snapshot *snapshot;
    feed_stdin(json, strlen(json));
    assert_int_equal(devpick_snapshot_take(&(devpick_snapshot_options){.machine = "-"}, &snapshot),
                     DEVPICK_OK);
    return snapshot;
}

static void a_plan_outlives_its_inputs_even_when_refused(void **state)
{
    (void)state;
    devpick_snapshot *snapshot = machine_with_one_card();
    struct dp_text header = make_header();
    devpick_fit_options all = {.has_gpu_layers = true, .gpu_layers = DEVPICK_FIT_ALL};
    devpick_model *model;
    devpick_plan *searched;
    devpick_plan *refused;
    devpick_plan *bare;
    feed_stdin(header.data, header.length);
    assert_int_equal(devpick_model_open("-", NULL, &model), DEVPICK_OK);
    assert_int_equal(devpick_fit(snapshot, model, &(devpick_fit_options){.reserved = {1}}, &bare),
                     DEVPICK_ERROR_ARGUMENT);
    assert_null(bare);
    assert_int_equal(devpick_fit(snapshot, NULL, NULL, &bare), DEVPICK_OK);
    assert_int_equal(devpick_fit(snapshot, model, NULL, &searched), DEVPICK_OK);
    assert_int_equal(devpick_fit(snapshot, model, &all, &refused), DEVPICK_ERROR_NO_MATCH);
    assert_non_null(strstr(devpick_error(), "use "));
    devpick_model_free(model);
    devpick_snapshot_free(snapshot);

    assert_int_equal(devpick_plan_gpu_layers(bare), DEVPICK_FIT_ALL);
    assert_string_equal(devpick_value_text(devpick_plan_value(searched), "placement", ""),
                        "partial");
    assert_string_equal(devpick_value_text(devpick_plan_value(refused), "devices.0.name", ""),
                        "Card");
    devpick_plan_free(bare);
    devpick_plan_free(searched);
    devpick_plan_free(refused);
    free(header.data);
}

static void assert_within_budgets(const devpick_plan *plan)
{
    const devpick_value *devices = devpick_value_get(devpick_plan_value(plan), "devices");
    for (size_t i = 0; i < devpick_value_count(devices); i++) {
        const devpick_value *device = devpick_value_at(devices, i);
        assert_true(devpick_value_number(device, "total", 1e30) <=
                    devpick_value_number(device, "budget", 0));
    }
}

static void a_damaged_header_is_refused_or_planned_within_the_budgets(void **state)
{
    (void)state;
    devpick_snapshot *snapshot = machine_with_one_card();
    int planned = 0;
    for (int round = 0; round < 2000; round++) {
        struct dp_text header = make_header();
        devpick_model *model;
        devpick_plan *plan = NULL;
        for (int64_t count = 1 + random_below(3); count; count--)
            header.data[random_below((int64_t)header.length)] = (char)random_below(256);
        feed_stdin(header.data, header.length);
        devpick_status status = devpick_model_open("-", NULL, &model);
        if (status) {
            assert_int_equal(status, DEVPICK_ERROR_FILE);
        } else if (!devpick_fit(snapshot, model, NULL, &plan)) {
            assert_within_budgets(plan);
            planned++;
        }
        devpick_plan_free(plan);
        devpick_model_free(model);
        free(header.data);
    }
    assert_true(planned > 100);
    devpick_snapshot_free(snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_never_overlap_and_the_peak_covers_them),
        cmocka_unit_test(copied_weights_take_turns_unless_batches_overlap),
        cmocka_unit_test(a_plan_outlives_its_inputs_even_when_refused),
        cmocka_unit_test(a_damaged_header_is_refused_or_planned_within_the_budgets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
