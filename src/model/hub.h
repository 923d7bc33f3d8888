/* Models on Hugging Face, or on the mirror that HF_ENDPOINT names. A `name` is "OWNER/REPO" with
 * "/FILE", ":QUANT" or nothing after it. */
#ifndef DP_MODEL_HUB_H
#define DP_MODEL_HUB_H

#include "model/source.h"

/* Adds a line "hf:OWNER/REPO/FILE" for each model that `name` matches; there is at least one. */
devpick_status dp_hub_list(const char *name, struct dp_http *http, struct dp_text *sources);
/* Fails if `name` matches more than one. */
devpick_status dp_hub_locate(const char *name, struct dp_http *http, struct dp_location *location);

/* Whether the URL is on Hugging Face over HTTPS, or on a mirror on loopback. */
bool dp_hub_may_have_token(const char *url);
/* HF_TOKEN for such a URL, and NULL for any other. */
const char *dp_hub_token(const char *url);
/* `url`, or where it is the hub's page about a file, that file's own address. */
struct dp_path dp_hub_download_url(const char *url);
/* Returns `status`, and if the hub has denied access to `place`, adds the cure to the message. */
devpick_status dp_hub_explain(const char *place, devpick_status status);

#endif
