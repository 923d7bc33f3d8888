#include "discover/remote_probes.h"

#include "discover/runner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROBE_BYTES = 64 << 20 };

static const struct dp_pushable *find(const struct dp_pushables *probes, const char *platform)
{
    for (size_t i = 0; i < probes->count; i++)
        if (strcmp(probes->items[i].platform, platform) == 0)
            return &probes->items[i];
    return NULL;
}

static bool is_platform(const char *text)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    return *text && !text[strspn(text, letters)] &&
           strlen(text) < sizeof((struct dp_pushable){0}.platform);
}

static void add(struct dp_pushables *probes, const char *platform, const char *path)
{
    if (probes->count == DP_COUNT(probes->items) || !is_platform(platform) ||
        find(probes, platform))
        return;
    struct dp_pushable probe = {0};
    dp_copy(probe.platform, sizeof probe.platform, platform);
    if (dp_file_read(path, MAX_PROBE_BYTES, &probe.content) == DEVPICK_OK)
        probes->items[probes->count++] = probe;
    else
        free(probe.content.data);
}

void dp_pushables_load(struct dp_pushables *probes)
{
    static const char prefix[] = DP_PROBE_NAME "-";
    probes->count = 0;
    for (size_t place = 0; place < DP_PROBE_PLACES; place++) {
        struct dp_path folder = dp_probe_folder(place);
        struct dp_listing files = dp_list(folder.text, prefix);
        for (size_t i = 0; i < files.count; i++)
            add(probes, dp_after(files.names[i], prefix),
                dp_path("%s/%s", folder.text, files.names[i]).text);
        dp_listing_free(&files);
    }
    struct dp_path own;
    if (dp_probe_find(&own) == DEVPICK_OK)
        add(probes, DP_PLATFORM, own.text);
}

void dp_pushables_free(struct dp_pushables *probes)
{
    while (probes->count)
        free(probes->items[--probes->count].content.data);
}

void dp_pushables_add_tags(const struct dp_pushables *probes, struct dp_text *tags)
{
    for (const struct dp_pushable *probe = probes->items; probe < probes->items + probes->count;
         probe++)
        dp_text_add(tags, "%s-" DEVPICK_VERSION "-%016" PRIx64 " ", probe->platform,
                    dp_hash_bytes(DP_HASH_START, probe->content.data, probe->content.length));
}

devpick_status dp_pushables_find(const struct dp_pushables *probes, const char *platform,
                                 const struct dp_text **content)
{
    const struct dp_pushable *probe = find(probes, platform);
    if (probe) {
        *content = &probe->content;
        return DEVPICK_OK;
    }
    /* The advice is a command to paste, so the far machine's words may not add to it. */
    if (!is_platform(platform))
        platform = "its platform";
    const char *android = dp_after(platform, "Android-");
    const char *arch = android ? android : dp_after(platform, "Linux-");
    dp_error_set("it has no " DP_PROBE_NAME " of this release, and there is none for %s to push. "
                 "Install devpick there",
                 platform);
    if (arch)
        dp_error_set("%s, or run 'make probe ARCH=%s%s' here and keep " DP_PROBE_NAME
                     "-%s beside " DP_PROBE_NAME,
                     dp_error_message(), arch, android ? " NDK=FOLDER" : "", platform);
    return DEVPICK_ERROR_FAILED;
}
