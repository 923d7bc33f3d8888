#include "base/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static devpick_status fail_to_open(const char *name)
{
    const char *cause = dlerror();
    /* The message starts with the file that is missing, which may be one that `name` needs. */
    const char *rest = cause ? dp_after(cause, name) : NULL;
    if (rest && dp_after(rest, ": cannot open shared object file"))
        return dp_fail(DEVPICK_ERROR_NO_MATCH, "%s is not installed", name);
    return dp_fail(DEVPICK_ERROR_FAILED, "cannot load %s: %s", name, cause ? cause : "no reason");
}

devpick_status dp_library_load(const char *name, const struct dp_symbol *symbols, size_t count,
                               void *table)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail_to_open(name);
    for (size_t i = 0; i < count; i++) {
        char *slot = (char *)table + symbols[i].offset;
        void *address;
        memcpy(&address, slot, sizeof address);
        if (!address)
            address = dlsym(library, symbols[i].name);
        if (!address && symbols[i].need == DP_REQUIRED)
            return dp_fail(DEVPICK_ERROR_FAILED, "%s lacks %s: the driver is too old", name,
                           symbols[i].name);
        memcpy(slot, &address, sizeof address);
    }
    return DEVPICK_OK;
}

struct visitor {
    void (*visit)(void *context, const char *path);
    void *context;
};

static int visit_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    const struct visitor *visitor = data;
    if (strchr(object->dlpi_name, '/'))
        visitor->visit(visitor->context, object->dlpi_name);
    return 0;
}

void dp_library_each_loaded(void (*visit)(void *context, const char *path), void *context)
{
    visit(context, dp_file_real_path("/proc/self/exe").text);
    dl_iterate_phdr(visit_object, &(struct visitor){visit, context});
}

uint64_t dp_library_search_stamp(void)
{
    const char *extra = getenv("LD_LIBRARY_PATH");
    struct dp_text places = {0};
    dp_text_add(&places, "/etc/ld.so.cache:/usr/lib:/usr/lib64:%s", extra ? extra : "");
    uint64_t hash = dp_hash_text(DP_HASH_START, places.data);
    char *cursor = places.data;
    for (const char *place; (place = dp_split(&cursor, ':'));) {
        uint64_t stamp = dp_file_stamp(place);
        hash = dp_hash_bytes(hash, &stamp, sizeof stamp);
    }
    free(places.data);
    return hash;
}

struct dp_path dp_library_folder(void)
{
    static const char anchor;
    Dl_info object;
    struct link_map *map = NULL;
    struct dp_path origin = {""};
    /* The map has no name when this code is linked into the program itself. */
    if (dladdr1(&anchor, &object, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0])
        dlinfo(map, RTLD_DI_ORIGIN, origin.text);
    return origin;
}

struct dp_path dp_program_folder(void)
{
    struct dp_path folder = dp_file_real_path("/proc/self/exe");
    char *slash = strrchr(folder.text, '/');
    if (slash)
        *slash = '\0';
    return folder;
}
