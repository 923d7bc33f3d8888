/* Starting programs, as all of devpick's children are started on Windows. */
#ifndef DP_BASE_WINDOWS_LAUNCH_H
#define DP_BASE_WINDOWS_LAUNCH_H

#include "base/windows/win32.h"

/* The file of a program, whose .exe may be left out; "" if there is none. A name with no slash is
 * looked up on PATH alone, never in the working folder. */
struct dp_path dp_launch_find(const char *name);

struct dp_launch {
    const char *const *argv;
    const char *const *unset; /* variables that it must not inherit, or NULL */
    HANDLE streams[3];        /* all that it inherits; NULL leads nowhere */
    DWORD flags;
};
/* The caller closes both handles. DEVPICK_ERROR_NO_MATCH if the program is not found. The message
 * is the cause alone. */
devpick_status dp_launch(const struct dp_launch *launch, PROCESS_INFORMATION *started);
/* The flags for another's program: it shares this process's console, and opens no window. */
DWORD dp_launch_quietly(void);

#endif
