#include "base/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <wchar.h>

struct dp_wide dp_wide(const char *text)
{
    struct dp_wide wide;
    if (!MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.text, DP_COUNT(wide.text)))
        wide.text[0] = 0;
    return wide;
}

struct dp_path dp_narrow(const wchar_t *text)
{
    struct dp_path narrow;
    if (!WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow.text, sizeof narrow.text, NULL, NULL))
        narrow.text[0] = '\0';
    return narrow;
}

wchar_t *dp_wide_copy(const char *bytes, size_t count)
{
    wchar_t *wide = calloc(count + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, bytes, (int)count, wide, (int)count);
    return wide;
}

struct dp_wide dp_wide_path(const char *path)
{
    enum { PLAIN_LIMIT = MAX_PATH - 12 }; /* a folder's */
    struct dp_wide given = dp_wide(path);
    struct dp_wide full;
    DWORD length = GetFullPathNameW(given.text, DP_COUNT(full.text), full.text, NULL);
    if (length < PLAIN_LIMIT || length >= DP_COUNT(full.text))
        return given;
    struct dp_path narrow = dp_narrow(full.text);
    const char *share = dp_after(narrow.text, "\\\\");
    if (share && (*share == '?' || *share == '.'))
        return full;
    return dp_wide(dp_path("\\\\?\\%s%s", share ? "UNC\\" : "", share ? share : narrow.text).text);
}

struct dp_path dp_narrow_path(const wchar_t *path)
{
    struct dp_path narrow = dp_narrow(path);
    for (char *slash = narrow.text; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const char *share = dp_after(narrow.text, "//?/UNC/");
    const char *local = dp_after(narrow.text, "//?/");
    return share ? dp_path("//%s", share) : local ? dp_path("%s", local) : narrow;
}

bool dp_win32_failed(void)
{
    static const struct {
        DWORD code;
        int error;
    } errors[] = {
        {ERROR_FILE_NOT_FOUND, ENOENT},    {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_INVALID_NAME, ENOENT},      {ERROR_INVALID_DRIVE, ENOENT},
        {ERROR_BAD_NETPATH, ENOENT},       {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_SHARING_VIOLATION, EBUSY},  {ERROR_LOCK_VIOLATION, EBUSY},
        {ERROR_FILE_EXISTS, EEXIST},       {ERROR_ALREADY_EXISTS, EEXIST},
        {ERROR_DISK_FULL, ENOSPC},         {ERROR_WRITE_PROTECT, EROFS},
        {ERROR_NOT_ENOUGH_MEMORY, ENOMEM}, {ERROR_DIRECTORY, ENOTDIR},
        {ERROR_BAD_EXE_FORMAT, ENOEXEC},   {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
        {ERROR_OUTOFMEMORY, ENOMEM},       {ERROR_TOO_MANY_OPEN_FILES, EMFILE},
    };
    DWORD code = GetLastError();
    errno = EIO;
    for (size_t i = 0; i < DP_COUNT(errors); i++)
        if (errors[i].code == code)
            errno = errors[i].error;
    return false;
}

struct dp_path dp_win32_reason(DWORD error)
{
    wchar_t text[512] = L"";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, error, 0, text,
                   DP_COUNT(text), NULL);
    struct dp_path words = dp_narrow(text);
    return dp_path("%s (error %lu)", dp_trim(words.text), error);
}

HANDLE dp_win32_handle(int file)
{
    return (HANDLE)_get_osfhandle(file); /* NOLINT(performance-no-int-to-ptr) */
}

int dp_win32_descriptor(HANDLE handle)
{
    if (handle == INVALID_HANDLE_VALUE) {
        dp_win32_failed();
        return -1;
    }
    int file = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (file < 0)
        CloseHandle(handle);
    return file;
}

uint64_t dp_win32_key_stamp(uint64_t hash, const wchar_t *key)
{
    FILETIME written = {0};
    HKEY open;
    if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, key, 0, KEY_QUERY_VALUE, &open) == ERROR_SUCCESS) {
        RegQueryInfoKeyW(open, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                         &written);
        RegCloseKey(open);
    }
    return dp_hash_bytes(hash, &written, sizeof written);
}
