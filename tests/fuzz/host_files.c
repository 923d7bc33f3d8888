/* A tree of the host's files: cpuinfo, meminfo, mounts, cgroups, CPU lists, topology and Android's
 * properties. It gives a snapshot that reads back, with budgets within what exists, or a message.
 */
#include "support/tree.h"

#include "base/cpuset.h"

static void check_cpu_list(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    text[strcspn(text, "\n")] = '\0';
    struct dp_cpuset set;
    if (dp_cpuset_parse(text, &set)) {
        struct dp_text list = {0};
        struct dp_cpuset again;
        dp_cpuset_format(&set, &list);
        require(dp_cpuset_parse(list.data, &again) && memcmp(&set, &again, sizeof set) == 0);
        free(list.data);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const folders[] = {"C=sys/devices/system/cpu/", "N=sys/devices/system/node/",
                                          "G=sys/fs/cgroup/", "S=proc/self/", NULL};
    check_cpu_list(data, size);
    fuzz_tree(data, size, folders);
    return 0;
}
