#include "base/system.h"

#include "base/attribute.h"
#include "base/posix/posix.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, MOST_DESCRIPTORS = 65536 };

const bool dp_is_linux = true;

uint64_t dp_boot_stamp(void)
{
    char text[64];
    uint64_t hash = dp_hash_text(
        DP_HASH_START, dp_attribute_text("/proc/sys/kernel/random", "boot_id", text, sizeof text));
    return dp_hash_text(
        hash, dp_attribute_text("/sys/power/suspend_stats", "success", text, sizeof text));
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

int dp_posix_socket_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

int dp_posix_rename_if_absent(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

void dp_posix_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) != 0) /* before Linux 5.9 */
        for (int other = first; other < MOST_DESCRIPTORS; other++)
            close(other);
}

int dp_posix_watch_process(int pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0); /* since Linux 5.3 */
}

void dp_posix_name_process(const char *name)
{
    prctl(PR_SET_NAME, name);
}
