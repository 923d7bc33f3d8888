/* Between devpick's UTF-8 and errno, and Windows's UTF-16 and error codes. */
#ifndef DP_BASE_WINDOWS_WIN32_H
#define DP_BASE_WINDOWS_WIN32_H

#include "base/file.h"

#include <windows.h>

/* Both are returned by value, and become "" if they are too long. */
struct dp_wide {
    wchar_t text[4096];
};
struct dp_wide dp_wide(const char *text);
struct dp_path dp_narrow(const wchar_t *text);
/* Of any length, with any zeros inside; the caller frees it. */
wchar_t *dp_wide_copy(const char *bytes, size_t count);

/* A path in the form that may be longer than 260 characters. */
struct dp_wide dp_wide_path(const char *path);
/* A full path in devpick's form: with forward slashes. */
struct dp_path dp_narrow_path(const wchar_t *path);

/* Sets errno from the last error, and returns false. */
bool dp_win32_failed(void);
struct dp_path dp_win32_reason(DWORD error);
HANDLE dp_win32_handle(int file);
/* Takes over the handle, which may be invalid. Returns a descriptor, or -1 with errno set. */
int dp_win32_descriptor(HANDLE handle);
/* When a key under HKEY_LOCAL_MACHINE was last written, mixed into `hash`. */
uint64_t dp_win32_key_stamp(uint64_t hash, const wchar_t *key);

#endif
