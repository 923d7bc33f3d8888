/* The probes that this machine can push to others: devpick-probe-PLATFORM wherever devpick-probe is
 * looked for, and that program itself. A platform is named as uname does, such as Linux-aarch64. */
#ifndef DP_DISCOVER_REMOTE_PROBES_H
#define DP_DISCOVER_REMOTE_PROBES_H

#include "base/text.h"

struct dp_pushable {
    char platform[48];
    char *path;
};

struct dp_pushables {
    struct dp_pushable items[16];
    size_t count;
};

/* Adds a word to `tags` for each: its platform, the version and a hash of its content. */
void dp_pushables_load(struct dp_pushables *probes, struct dp_text *tags);
void dp_pushables_free(struct dp_pushables *probes);
/* Adds a line with its size, and its bytes. If there is none, the error says how to get one. */
devpick_status dp_pushables_pack(const struct dp_pushables *probes, const char *platform,
                                 struct dp_text *parcel);

#endif
