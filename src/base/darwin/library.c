#include "base/library.h"

#include "base/os.h"
#include "base/system.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <string.h>

/* By full paths, since dlopen() looks for a bare name in the working folder. */
static const char *const libraries[][2] = {
    {"libOpenCL.so.1", "/System/Library/Frameworks/OpenCL.framework/OpenCL"},
    {"libvulkan.so.1", "/usr/local/lib/libvulkan.1.dylib"},
    {"libvulkan.so.1", "/opt/homebrew/lib/libvulkan.1.dylib"},
    {"libvulkan.so.1", "/usr/local/lib/libMoltenVK.dylib"},
    {"libvulkan.so.1", "/opt/homebrew/lib/libMoltenVK.dylib"},
    {"libcurl.so.4", "/usr/lib/libcurl.4.dylib"},
};

/* The system's own libraries are no files, so only a failure is checked against the disk. */
static devpick_status open_file(const char *path, void **library)
{
    if ((*library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        return DEVPICK_OK;
    if (!dp_file_exists(path))
        return dp_fail(DEVPICK_ERROR_NO_MATCH, "%s is not installed", dp_path_name(path));
    return dp_fail(DEVPICK_ERROR_FAILED, "cannot load %s: %s", path, dlerror());
}

devpick_status dp_os_library_open(const char *name, void **library)
{
    if (*name == '/')
        return open_file(name, library);
    devpick_status status = dp_fail(DEVPICK_ERROR_NO_MATCH, "macOS has no such driver");
    /* A Mac with Intel's and Apple's Homebrew has one copy that loads, and one that does not. */
    struct dp_path failure = {""};
    for (size_t i = 0; status != DEVPICK_OK && i < DP_COUNT(libraries); i++)
        if (strcmp(libraries[i][0], name) == 0 &&
            (status = open_file(libraries[i][1], library)) == DEVPICK_ERROR_FAILED)
            failure = dp_path("%s", dp_error_message());
    return status && *failure.text ? dp_fail(DEVPICK_ERROR_FAILED, "%s", failure.text) : status;
}

bool dp_library_is_loaded(const char *name)
{
    return *name == '/' && dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

/* The system's hundreds change only across a boot. */
void dp_library_each_loaded(void (*visit)(void *context, const char *path), void *context)
{
    const char *path;
    for (uint32_t i = 0; (path = _dyld_get_image_name(i)); i++)
        if (!dp_after(path, "/System/") && !dp_after(path, "/usr/lib/"))
            visit(context, path);
}

uint64_t dp_library_search_stamp(void)
{
    uint64_t hash = dp_variables_stamp("DYLD_");
    for (size_t i = 0; i < DP_COUNT(libraries); i++) {
        uint64_t stamp = dp_file_stamp(libraries[i][1]);
        hash = dp_hash_bytes(hash, &stamp, sizeof stamp);
    }
    return hash;
}

struct dp_path dp_os_library_file(void)
{
    Dl_info facts;
    return dp_file_real_path(dladdr((const void *)libraries, &facts) ? facts.dli_fname : "");
}

struct dp_path dp_os_program_file(void)
{
    struct dp_path file;
    uint32_t size = sizeof file.text;
    return dp_file_real_path(_NSGetExecutablePath(file.text, &size) == 0 ? file.text : "");
}
