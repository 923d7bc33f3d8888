/* The small text files of /sys, /proc and cgroups. */
#ifndef DP_BASE_ATTRIBUTE_H
#define DP_BASE_ATTRIBUTE_H

#include "base/file.h"

/* The start of a small kernel file, trimmed; NULL if it cannot be read. */
char *dp_attribute_text(const char *folder, const char *name, char *buffer, size_t size);
/* Its leading number, decimal or 0x hexadecimal; DP_UNKNOWN if it has none. */
int64_t dp_attribute_number(const char *folder, const char *name);
/* The last part of the target of a symbolic link; "" if it is none. */
struct dp_path dp_attribute_link(const char *folder, const char *name);
/* In lines of "key value", "key: value" or "key=value", what follows the key; or NULL. */
const char *dp_field(const char *lines, const char *key);
int64_t dp_field_number(const char *lines, const char *key);
/* The bytes of a NUMA node under a root, or DP_UNKNOWN. */
int64_t dp_node_memory(const char *root, int64_t node);

#endif
