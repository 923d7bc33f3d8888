/* Host names, and lists of them as clusters write them. */
#ifndef DP_FLEET_NAMES_H
#define DP_FLEET_NAMES_H

#include "snapshot/json.h"

enum { DP_MAX_HOSTS = 200000 };

struct dp_name {
    char text[256];
};

/* One word, with "_" for whatever a shell, an option parser or an export would take amiss. */
struct dp_name dp_name_from(const char *text, size_t length);
/* Without its domain, unless it is an address. */
struct dp_name dp_name_short(const char *name);
/* Puts node2 before node10, and ignores case. */
int dp_name_compare(const char *a, const char *b);

/* Adds the hosts of a list such as "gpu[01-04,9] login" to an array. */
devpick_status dp_names_expand(const char *list, size_t length, json_t *names);
/* The same for a file of such lists, with comments after "#". */
devpick_status dp_names_load(const char *path, json_t *names);

/* An object as a set of hosts, in which "node7" and "Node7.example.org" find each other. */
void dp_name_set_add(json_t *set, const char *name);
bool dp_name_set_has(const json_t *set, const char *name);

/* For free(); NULL for NULL and for "". */
char *dp_copy_unless_empty(const char *text);

#endif
