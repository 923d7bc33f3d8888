#include "catalog/readings.h"

#include "catalog/facts.h"

#include <math.h>
#include <stdlib.h>

/* Sound cards of one model differ by about a tenth, with their cooling and their silicon. */
static const double SLOW_SHARE = 0.8;
/* Error correction and drivers' reserves take less than this of a card's memory. */
static const double MEMORY_TOLERANCE = 0.13;

static char *key_of(const json_t *entry)
{
    json_t *reading = json_pack("[O* O*]", dp_get(entry, "measured"), dp_get(entry, "conditions"));
    char *key = json_dumps(reading, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    json_decref(reading);
    return key;
}

void dp_readings_add(json_t *readings, json_t *entry)
{
    if (!dp_get(entry, "measured"))
        return;
    char *key = key_of(entry);
    if (!json_object_get(readings, key) || dp_get(entry, "label"))
        dp_put(readings, key, json_incref(entry));
    free(key);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct dp_range dp_readings_range(json_t *readings, const char *figure)
{
    struct dp_range range = {.median = DP_UNKNOWN};
    double *values = calloc(json_object_size(readings) + 1, sizeof *values);
    if (!values) {
        dp_note_out_of_memory();
        return range;
    }
    const char *key;
    const json_t *entry;
    json_object_foreach (readings, key, entry) {
        values[range.count] = dp_get_real(dp_get(entry, "measured"), figure);
        range.count += values[range.count] > 0;
    }
    size_t count = range.count;
    qsort(values, count, sizeof *values, ascending);
    if (count)
        range = (struct dp_range){
            count, values[0], (values[(count - 1) / 2] + values[count / 2]) / 2, values[count - 1]};
    free(values);
    return range;
}

static bool agree(const json_t *a, const json_t *b, const char *path, double tolerance)
{
    double first = dp_get_real(a, path);
    double second = dp_get_real(b, path);
    return !dp_known(first) || !dp_known(second) ||
           fabs(first - second) <= tolerance * fmax(first, second);
}

/* One name covers cards with more or less memory, slices of a card, and any count of CPU cores. */
static bool is_peer(const json_t *own, const json_t *other)
{
    return dp_equal(dp_entry_model(own), dp_entry_model(other)) &&
           dp_get_is(other, "api", dp_get_text(own, "api")) &&
           agree(own, other, "compute_units", 0) &&
           agree(own, other, "memory.total", MEMORY_TOLERANCE);
}

/* What to call a figure that the device alone decides; NULL where the host has a hand in it. */
static const char *own_figure(const json_t *own, const char *key)
{
    if (dp_equal(key, "memory_gb_s"))
        return dp_get(own, "memory") ? "memory bandwidth" : NULL;
    if (dp_equal(key, "fp64_gflops"))
        return "FP64 rate";
    if (dp_equal(key, "fp32_gflops"))
        return "FP32 rate";
    return dp_equal(key, "matrix_gflops") ? "matrix rate" : NULL;
}

static void compare_figure(const json_t *own, json_t *peers, const char *key, json_t *result)
{
    double figure = dp_get_real(dp_get(own, "measured"), key);
    struct dp_range range = dp_readings_range(peers, key);
    if (!dp_known(figure) || !range.count)
        return;
    json_t *verdict = dp_object_in(result, key);
    dp_put_integer(verdict, "count", (int64_t)range.count);
    dp_put_real(verdict, "median", range.median);
    dp_put_real(verdict, "low", range.low);
    dp_put_real(verdict, "high", range.high);
    dp_put_real(verdict, "share", figure / range.median);
    if (figure >= SLOW_SHARE * range.median || !own_figure(own, key))
        return;
    dp_put_flag(verdict, "slow", true);
    dp_put_format(verdict, "message",
                  "its %s is %.0f%% of the median of %zu other reading%s of this model",
                  own_figure(own, key), 100 * figure / range.median, range.count,
                  range.count == 1 ? "" : "s");
}

devpick_status dp_catalog_compare(devpick_catalog *catalog, const json_t *device,
                                  const json_t *route)
{
    json_t *own = dp_entry_make(device, route);
    if (!dp_get(own, "measured")) {
        json_decref(own);
        return DEVPICK_OK;
    }
    struct dp_shelf shelf;
    devpick_status status = dp_shelf_load(catalog, dp_entry_prefix(own).text, false, &shelf);
    json_t *peers = json_object();
    for (size_t i = 0; i < shelf.count; i++)
        if (is_peer(own, shelf.entries[i].head))
            dp_readings_add(peers, shelf.entries[i].head);
    char *own_key = key_of(own);
    json_object_del(peers, own_key);
    for (const char *const *key = dp_figure_keys; *key; key++)
        compare_figure(own, peers, *key, catalog->result);
    free(own_key);
    json_decref(peers);
    dp_shelf_free(&shelf);
    json_decref(own);
    return status;
}
