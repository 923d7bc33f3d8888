#include "base/windows/launch.h"

#include "base/system.h"

#include <errno.h>
#include <wchar.h>

static bool has_ending(const char *name, const char *ending)
{
    const char *dot = strrchr(name, '.');
    return dot && dp_equal(dot, ending);
}

/* By attributes, since the Store's aliases, such as python.exe, cannot be opened. */
static bool is_file(const char *path)
{
    DWORD attributes = GetFileAttributesW(dp_wide_path(path).text);
    return attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

static struct dp_path find_at(const char *path)
{
    static const char *const endings[] = {".exe", ".com", ".bat", ".cmd"};
    for (size_t i = 0; i < DP_COUNT(endings); i++) {
        struct dp_path file = dp_path("%s%s", path, has_ending(path, endings[i]) ? "" : endings[i]);
        if (is_file(file.text))
            return file;
    }
    return dp_path("%s", "");
}

struct dp_path dp_launch_find(const char *name)
{
    if (strpbrk(name, "/\\:"))
        return find_at(name);
    struct dp_path found = {""};
    struct dp_text folders = {0};
    dp_text_add(&folders, "%s", dp_variable("PATH") ? dp_variable("PATH") : "");
    char *cursor = folders.data;
    for (char *folder; !*found.text && (folder = dp_split(&cursor, ';'));) {
        folder += *folder == '"';
        if (*folder)
            found = find_at(dp_path("%.*s\\%s", (int)strcspn(folder, "\""), folder, name).text);
    }
    free(folders.data);
    return found;
}

/* So that the C library of the child reads the same word: backslashes double before a quote. */
static void add_word(struct dp_text *line, const char *word)
{
    dp_text_separate(line, " ");
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        dp_text_add(line, "%s", word);
        return;
    }
    dp_text_add(line, "\"");
    while (*word) {
        size_t slashes = strspn(word, "\\");
        char next = word[slashes];
        dp_text_add_bytes(line, word, slashes);
        if (next == '"' || !next)
            dp_text_add_bytes(line, word, slashes);
        dp_text_add(line, "%s%.1s", next == '"' ? "\\" : "", word + slashes);
        word += slashes + (next != '\0');
    }
    dp_text_add(line, "\"");
}

static wchar_t *command_line(const char *const *argv)
{
    struct dp_text line = {0};
    for (; *argv; argv++)
        add_word(&line, *argv);
    wchar_t *wide = dp_wide_copy(line.data, line.length);
    free(line.data);
    return wide;
}

static bool is_among(const wchar_t *variable, const char *const *names)
{
    for (; names && *names; names++) {
        struct dp_wide name = dp_wide(dp_path("%s=", *names).text);
        if (_wcsnicmp(variable, name.text, wcslen(name.text)) == 0)
            return true;
    }
    return false;
}

/* For FreeEnvironmentStringsW(). */
static wchar_t *variables_without(const char *const *names)
{
    wchar_t *block = GetEnvironmentStringsW();
    wchar_t *to = block;
    for (size_t length, from = 0; block && block[from]; from += length) {
        length = wcslen(block + from) + 1;
        if (!is_among(block + from, names))
            to = wmemmove(to, block + from, length) + length;
    }
    if (block)
        *to = 0;
    return block;
}

static HANDLE inheritable(HANDLE stream)
{
    HANDLE copy;
    HANDLE self = GetCurrentProcess();
    if (stream && stream != INVALID_HANDLE_VALUE &&
        DuplicateHandle(self, stream, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
        return copy;
    return CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                       &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), NULL, TRUE},
                       OPEN_EXISTING, 0, NULL);
}

/* Returns Windows's error. The list keeps out the pipes that other threads are handing over. */
static DWORD create(const struct dp_launch *launch, const char *file, wchar_t *line,
                    PROCESS_INFORMATION *started)
{
    HANDLE streams[3];
    for (size_t i = 0; i < DP_COUNT(streams); i++)
        streams[i] = inheritable(launch->streams[i]);
    void *room[32];
    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES,
                                              .hStdInput = streams[0],
                                              .hStdOutput = streams[1],
                                              .hStdError = streams[2]},
                              .lpAttributeList = (void *)room};
    wchar_t *variables = variables_without(launch->unset);
    DWORD flags = launch->flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
    bool listed =
        InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &(SIZE_T){sizeof room});
    bool made =
        listed && variables &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  streams, sizeof streams, NULL, NULL) &&
        CreateProcessW(dp_wide_path(file).text, line, NULL, NULL, TRUE, flags, variables, NULL,
                       &startup.StartupInfo, started);
    DWORD error = made ? 0 : GetLastError();
    if (listed)
        DeleteProcThreadAttributeList(startup.lpAttributeList);
    FreeEnvironmentStringsW(variables);
    for (size_t i = 0; i < DP_COUNT(streams); i++)
        CloseHandle(streams[i]);
    return error;
}

devpick_status dp_launch(const struct dp_launch *launch, PROCESS_INFORMATION *started)
{
    struct dp_path file = dp_launch_find(launch->argv[0]);
    if (!*file.text)
        return dp_fail(DEVPICK_ERROR_NO_MATCH, "%s", dp_reason(ENOENT).text);
    /* Windows would hand it to cmd, which reads arguments as commands. */
    if (has_ending(file.text, ".bat") || has_ending(file.text, ".cmd"))
        return dp_fail(DEVPICK_ERROR_FAILED, "it is a batch file: put 'cmd /c' before it");
    wchar_t *line = command_line(launch->argv);
    if (!line)
        return dp_fail_memory();
    DWORD error = create(launch, file.text, line, started);
    free(line);
    return error ? dp_fail(DEVPICK_ERROR_FAILED, "%s", dp_win32_reason(error).text) : DEVPICK_OK;
}

DWORD dp_launch_quietly(void)
{
    return GetConsoleCP() ? 0 : CREATE_NO_WINDOW;
}
