/* What glibc has and this C library lacks, or names otherwise. The build includes it everywhere. */
#ifndef DP_BASE_DARWIN_LIBC_H
#define DP_BASE_DARWIN_LIBC_H

#include <crt_externs.h>
#include <stdlib.h>
#include <unistd.h>

#define environ (*_NSGetEnviron())
#define st_ctim st_ctimespec

static inline char *secure_getenv(const char *name)
{
    return issetugid() ? NULL : getenv(name);
}

#endif
