/* Shared libraries that are loaded at run time, so that building needs no SDK. */
#ifndef DP_BASE_LIBRARY_H
#define DP_BASE_LIBRARY_H

#include "base/file.h"

enum dp_need { DP_REQUIRED, DP_OPTIONAL };

struct dp_symbol {
    const char *name;
    size_t offset; /* of its pointer in the caller's table */
    enum dp_need need;
};

/* Loads a library for good (drivers do not survive unloading) and fills a zeroed table. Of several
 * symbols with one offset, the first that exists is taken. DEVPICK_ERROR_NO_MATCH means that the
 * library is not installed, DEVPICK_ERROR_FAILED that it is there but unusable. A bare name is also
 * looked for where systems keep drivers off the search path. Name it as Linux does: other
 * systems have a table of their own names. */
devpick_status dp_library_load(const char *name, const struct dp_symbol *symbols, size_t count,
                               void *table);
bool dp_library_is_loaded(const char *name);

/* Calls `visit` with the file of the program and of each library in this process. */
void dp_library_each_loaded(void (*visit)(void *context, const char *path), void *context);
/* Changes when a library may have been installed or removed. */
uint64_t dp_library_search_stamp(void);

/* The folders that hold devpick's own code, and the running program. "" if unknown. */
struct dp_path dp_library_folder(void);
struct dp_path dp_program_folder(void);

#endif
