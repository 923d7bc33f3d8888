#include "export/export.h"

#include "fleet/names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void dp_export_add(struct dp_text *text, const char *words)
{
    dp_text_add_bytes(text, words, strlen(words));
}

void dp_export_number(struct dp_text *text, double number)
{
    if (number >= 1e18) {
        dp_text_add(text, "%.0f", number);
        return;
    }
    int decimals = number < 1e6 ? 9 : 0;
    long long digits = llround(decimals ? number * 1e9 : number);
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    char buffer[32];
    char *start = buffer + sizeof buffer;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    dp_text_add_bytes(text, start, (size_t)(buffer + sizeof buffer - start));
}

const json_t *dp_export_measured(const struct devpick_device *device)
{
    /* A software driver's figures are not the CPU's. */
    for (size_t i = 0; i < device->route_count && (i == 0 || device->kind != DP_CPU); i++) {
        const json_t *measured = dp_get(device->routes[i].json, "measured");
        if (measured && !device->routes[i].disturbed)
            return measured;
    }
    return NULL;
}

bool dp_is_faulty(const struct devpick_device *device)
{
    return device->state == DP_LOST || device->state == DP_BROKEN;
}

bool dp_is_schedulable(const struct dp_snapshot *snapshot, const struct devpick_device *device)
{
    for (size_t i = 0; device->kind == DP_INTEGRATED && i < snapshot->device_count; i++)
        if (snapshot->devices[i].kind == DP_DISCRETE)
            return false;
    /* One that is hidden from every driver is set aside for a virtual machine. */
    bool set_aside = device->state == DP_HIDDEN && !device->route_count;
    return dp_is_gpu(device) && !dp_is_faulty(device) && device->state != DP_PARTITIONED &&
           !set_aside;
}

struct dp_word dp_word_from(const char *text, const char *also_kept, char filler)
{
    struct dp_word word = {""};
    size_t length = 0;
    char gap = '\0';
    for (; *text && length + (gap != '\0') + 1 < sizeof word.text; text++) {
        char folded = (char)(*text | ' ');
        if ((folded >= 'a' && folded <= 'z') || (*text >= '0' && *text <= '9')) {
            if (gap)
                word.text[length++] = gap;
            word.text[length++] = *text;
            gap = '\0';
        } else if (length) {
            gap = (char)(!gap && strchr(also_kept, *text) ? *text : filler);
        }
    }
    return word;
}

static void add_section(struct dp_named_part *part, struct dp_text *text)
{
    for (char mark = *DP_HOST_MARK; mark && mark != *DP_SECTION_END;) {
        size_t length = strcspn(part->rest, DP_HOST_MARK DP_SHORT_HOST_MARK DP_SECTION_END);
        dp_text_add_bytes(text, part->rest, length);
        mark = part->rest[length];
        part->rest += length + (mark != '\0');
        if (mark == *DP_HOST_MARK)
            dp_export_add(text, part->name);
        else if (mark == *DP_SHORT_HOST_MARK)
            dp_export_add(text, dp_name_short(part->name).text);
    }
}

bool dp_export_join(const struct dp_format *format, struct dp_named_part *parts, size_t count,
                    struct dp_sink sink)
{
    struct dp_text text = {0};
    bool accepted = true;
    for (size_t section = 0;
         accepted && (format->heading ? format->heading(section, &text) : section == 0);
         section++) {
        /* A heading is left out if no host has anything under it. */
        size_t heading = text.length;
        for (size_t i = 0; accepted && i < count; i++) {
            add_section(&parts[i], &text);
            if (text.length == heading)
                continue;
            accepted = sink.write(sink.context, text.data, text.length);
            text.length = heading = 0;
        }
        text.length = 0;
    }
    free(text.data);
    return accepted;
}
