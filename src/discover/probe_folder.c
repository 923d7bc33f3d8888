/* Where devpick-probe may lie: beside its user, or in an installed tree that may have moved. */
#include "discover/runner.h"

#include "base/library.h"

#include <string.h>

/* A program that links the installed static library has the header's definition instead. */
#ifndef _WIN32
__attribute__((weak))
#endif
const char *devpick_header_path = "";

static struct dp_path header_folder(void)
{
    const char *slash = strrchr(devpick_header_path, '/');
    /* A relative path would run whatever lay under the working directory. */
    int length = *devpick_header_path == '/' ? (int)(slash - devpick_header_path) : 0;
    return dp_path("%.*s", length, devpick_header_path);
}

static struct dp_path from(struct dp_path folder, const char *way)
{
    return *folder.text ? dp_file_real_path(dp_path("%s/%s", folder.text, way).text) : folder;
}

struct dp_path dp_probe_folder(size_t place)
{
    switch (place) {
    case 0:
        return dp_library_folder();
    case 1:
        return dp_program_folder();
    case 2:
        return from(dp_library_folder(), DP_PROBE_FROM_LIB);
    case 3:
        return from(dp_program_folder(), DP_PROBE_FROM_BIN);
    case 4:
        return from(header_folder(), DP_PROBE_FROM_INCLUDE);
    default:
        return dp_path("%s", DP_PROBE_FOLDER);
    }
}
