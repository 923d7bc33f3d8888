#include "base/system.h"

#include "base/attribute.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

struct dp_system dp_system(void)
{
    struct dp_system system = {.os = "linux"};
    struct utsname names;
    if (uname(&names) == 0) {
        dp_copy(system.name, sizeof system.name, names.nodename);
        dp_copy(system.arch, sizeof system.arch, names.machine);
        dp_copy(system.kernel, sizeof system.kernel, names.release);
    }
    return system;
}

int64_t dp_process_id(void)
{
    return getpid();
}

uint64_t dp_boot_stamp(void)
{
    char text[64];
    uint64_t hash = dp_hash_text(
        DP_HASH_START, dp_attribute_text("/proc/sys/kernel/random", "boot_id", text, sizeof text));
    return dp_hash_text(
        hash, dp_attribute_text("/sys/power/suspend_stats", "success", text, sizeof text));
}

uint64_t dp_nodes_stamp(const char *folder, const char *const *prefixes)
{
    uint64_t hash = DP_HASH_START;
    struct dp_listing nodes = dp_list(folder, "");
    for (size_t i = 0; i < nodes.count; i++) {
        const char *const *prefix = prefixes;
        while (*prefix && !dp_after(nodes.names[i], *prefix))
            prefix++;
        if (!*prefix)
            continue;
        int refusal = dp_file_access(dp_path("%s/%s", folder, nodes.names[i]).text);
        hash = dp_hash_bytes(dp_hash_text(hash, nodes.names[i]), &refusal, sizeof refusal);
    }
    dp_listing_free(&nodes);
    return hash;
}

uint64_t dp_variables_stamp(const char *prefix)
{
    uint64_t sum = 0; /* a sum, since shells order the environment as they like */
    for (char **entry = environ; entry && *entry; entry++)
        if (dp_after(*entry, prefix))
            sum += dp_hash_text(DP_HASH_START, *entry);
    return sum;
}

const char *dp_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

void dp_variable_set(const char *name, const char *value)
{
    setenv(name, value, 1);
}

struct dp_path dp_user_folder(const char *override, const char *xdg, const char *fallback)
{
    const char *folder = dp_variable(override);
    if (folder)
        return dp_path("%s", folder);
    if ((folder = dp_variable(xdg)) && folder[0] == '/')
        return dp_path("%s/devpick", folder);
    if ((folder = dp_variable("HOME")))
        return dp_path("%s/%s/devpick", folder, fallback);
    return dp_path("%s", "");
}

void *dp_pages_allocate(size_t bytes)
{
    char *mapped =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t lead = HUGE_PAGE - (uintptr_t)mapped % HUGE_PAGE;
    munmap(mapped, lead);
    if (lead < HUGE_PAGE)
        munmap(mapped + lead + bytes, HUGE_PAGE - lead);
    madvise(mapped + lead, bytes, MADV_HUGEPAGE);
    return mapped + lead;
}

void dp_pages_free(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, bytes);
}
