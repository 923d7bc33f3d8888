#include "base/attribute.h"

#include "base/os.h"
#include "base/quantity.h"
#include "base/trace.h"

#include <string.h>
#include <unistd.h>

char *dp_attribute_text(const char *folder, const char *name, char *buffer, size_t size)
{
    /* Non-blocking, so that a pipe in a captured tree cannot hang the reader. */
    struct dp_path path = dp_path("%s/%s", folder, name);
    int file = dp_os_open(path.text, DP_OS_PEEK);
    if (file < 0)
        return NULL;
    int64_t length = dp_os_read(file, buffer, size - 1);
    close(file);
    if (length < 0)
        return NULL;
    buffer[length] = '\0';
    dp_trace(DP_TRACE_FILE, path.text, buffer, (size_t)length);
    return dp_trim(buffer);
}

static int64_t leading_number(const char *text)
{
    if (!text)
        return DP_UNKNOWN;
    const char *hexadecimal = dp_after(text, "0x");
    const char *cursor = hexadecimal ? hexadecimal : text;
    int64_t value;
    return dp_scan_integer(&cursor, hexadecimal ? 16 : 10, &value) ? value : DP_UNKNOWN;
}

int64_t dp_attribute_number(const char *folder, const char *name)
{
    char buffer[64];
    return leading_number(dp_attribute_text(folder, name, buffer, sizeof buffer));
}

struct dp_path dp_attribute_link(const char *folder, const char *name)
{
    struct dp_path path = dp_path("%s/%s", folder, name);
    struct dp_path target = dp_os_link(path.text);
    size_t length = strlen(target.text);
    while (length > 0 && target.text[length - 1] == '/')
        length--;
    target.text[length] = '\0';
    if (length > 0)
        dp_trace(DP_TRACE_LINK, path.text, target.text, length);
    const char *slash = strrchr(target.text, '/');
    return slash ? dp_path("%s", slash + 1) : target;
}

const char *dp_field(const char *lines, const char *key)
{
    for (const char *line = lines; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n");
        const char *rest = dp_after(line, key);
        size_t gap = rest ? strspn(rest, " \t:=") : 0;
        if (gap)
            return rest + gap;
    }
    return NULL;
}

int64_t dp_field_number(const char *lines, const char *key)
{
    return leading_number(dp_field(lines, key));
}

int64_t dp_node_memory(const char *root, int64_t node)
{
    char buffer[256];
    struct dp_path name = dp_path("sys/devices/system/node/node%lld/meminfo", (long long)node);
    int64_t kib = dp_field_number(dp_attribute_text(root, name.text, buffer, sizeof buffer),
                                  dp_path("Node %lld MemTotal", (long long)node).text);
    return dp_known(kib) && kib <= DP_MAX_BYTES / DP_KIB ? kib * DP_KIB : DP_UNKNOWN;
}
