#include "base/file.h"

#include "base/quantity.h"
#include "base/trace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct dp_path dp_path(const char *format, ...)
{
    struct dp_path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof path.text)
        path.text[0] = '\0';
    return path;
}

struct dp_reason dp_reason(int error)
{
    struct dp_reason reason;
    dp_copy(reason.text, sizeof reason.text, strerror(error));
    return reason;
}

static devpick_status fail_on(const char *action, const char *path)
{
    return dp_fail(DEVPICK_ERROR_FILE, "cannot %s %s: %s", action, path, dp_reason(errno).text);
}

static devpick_status read_all(int file, const char *path, size_t limit, struct dp_text *content)
{
    for (size_t total = 0;;) {
        char chunk[16384];
        ssize_t count = read(file, chunk, sizeof chunk);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return fail_on("read", path);
        total += (size_t)count;
        if (total > limit)
            return dp_fail(DEVPICK_ERROR_FILE, "%s is over the limit of %s", path,
                           dp_size((int64_t)limit).text);
        size_t expected = content->length + (size_t)count;
        dp_text_add_bytes(content, chunk, (size_t)count);
        if (!content->data || content->length != expected)
            return dp_fail_memory();
        if (count == 0)
            return DEVPICK_OK;
    }
}

devpick_status dp_file_read(const char *path, size_t limit, struct dp_text *content)
{
    if (strcmp(path, "-") == 0)
        return read_all(STDIN_FILENO, "standard input", limit, content);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_on("read", path);
    size_t start = content->length;
    devpick_status status = read_all(file, path, limit, content);
    close(file);
    if (status == DEVPICK_OK)
        dp_trace(DP_TRACE_FILE, path, content->data + start, content->length - start);
    return status;
}

static devpick_status make_parents(const char *path)
{
    struct dp_path parent = dp_path("%s", path);
    char *slash = strrchr(parent.text, '/');
    if (!slash || slash == parent.text)
        return DEVPICK_OK;
    *slash = '\0';
    return dp_folder_make(parent.text);
}

devpick_status dp_folder_make(const char *path)
{
    if (dp_folder_exists(path))
        return DEVPICK_OK;
    struct dp_path partial = dp_path("%s/", path);
    for (char *slash = partial.text; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial.text, 0700) != 0 && errno != EEXIST && !dp_folder_exists(partial.text))
            return fail_on("make the folder", partial.text);
        *slash = '/';
    }
    return DEVPICK_OK;
}

static bool write_all(int file, const char *bytes, size_t count)
{
    while (count) {
        ssize_t written = write(file, bytes, count);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            bytes += written;
            count -= (size_t)written;
        }
    }
    return true;
}

devpick_status dp_file_replace(const char *path, const char *content, bool durable)
{
    return dp_file_replace_bytes(path, content, strlen(content), durable);
}

devpick_status dp_file_replace_bytes(const char *path, const char *bytes, size_t count,
                                     bool durable)
{
    devpick_status status = make_parents(path);
    if (status != DEVPICK_OK)
        return status;
    struct dp_path draft = dp_path("%s.XXXXXX", path);
    int file = mkostemp(draft.text, O_CLOEXEC);
    if (file < 0)
        return fail_on("write", path);
    if (!write_all(file, bytes, count) || (durable && fsync(file) != 0))
        status = fail_on("write", path);
    if (close(file) != 0 && status == DEVPICK_OK)
        status = fail_on("write", path);
    if (status == DEVPICK_OK && rename(draft.text, path) != 0)
        status = fail_on("write", path);
    if (status != DEVPICK_OK)
        unlink(draft.text);
    return status;
}

bool dp_file_exists(const char *path)
{
    bool exists = access(path, F_OK) == 0;
    if (exists)
        dp_trace(DP_TRACE_NAME, path, NULL, 0);
    return exists;
}

bool dp_file_is_plain(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

struct dp_path dp_file_real_path(const char *path)
{
    struct dp_path real;
    if (!realpath(path, real.text))
        real.text[0] = '\0';
    return real;
}

bool dp_file_is_program(const char *path)
{
    return access(path, X_OK) == 0 && !dp_folder_exists(path);
}

bool dp_folder_exists(const char *path)
{
    struct stat facts;
    bool exists = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (exists)
        dp_trace(DP_TRACE_NAME, path, NULL, 0);
    return exists;
}

uint64_t dp_file_stamp(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return 0;
    const int64_t parts[] = {(int64_t)facts.st_ino, facts.st_size, facts.st_ctim.tv_sec,
                             facts.st_ctim.tv_nsec};
    return dp_hash_bytes(DP_HASH_START, parts, sizeof parts);
}

int dp_file_access(const char *path)
{
    return access(path, R_OK | W_OK) == 0 ? 0 : errno;
}

int dp_file_try_open(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return errno;
    close(file);
    return 0;
}

struct dp_path dp_file_group(const char *path)
{
    struct stat facts;
    struct group entry;
    struct group *found = NULL;
    char strings[8192];
    if (stat(path, &facts) != 0)
        return dp_path("%s", "");
    getgrgid_r(facts.st_gid, &entry, strings, sizeof strings, &found);
    return found ? dp_path("%s", found->gr_name) : dp_path("%u", (unsigned)facts.st_gid);
}

void dp_file_remove_if_older(const char *path, double seconds)
{
    struct stat facts;
    if (lstat(path, &facts) == 0 && difftime(time(NULL), facts.st_mtime) > seconds)
        unlink(path);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool add_name(struct dp_listing *listing, const char *name)
{
    bool full = (listing->count & (listing->count - 1)) == 0;
    if (full) {
        char **grown = realloc(listing->names, (2 * listing->count + 1) * sizeof *grown);
        if (!grown)
            return false;
        listing->names = grown;
    }
    char *copy = strdup(name);
    if (copy)
        listing->names[listing->count++] = copy;
    return copy != NULL;
}

struct dp_listing dp_list(const char *folder, const char *prefix)
{
    struct dp_listing listing = {0};
    DIR *stream = opendir(folder);
    if (!stream)
        return listing;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && dp_after(entry->d_name, prefix) &&
            !add_name(&listing, entry->d_name))
            dp_note_out_of_memory();
    closedir(stream);
    if (listing.count)
        qsort(listing.names, listing.count, sizeof *listing.names, compare_names);
    for (size_t i = 0; i < listing.count; i++)
        dp_trace_entry(folder, listing.names[i]);
    return listing;
}

void dp_listing_free(struct dp_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->names[i]);
    free(listing->names);
    *listing = (struct dp_listing){0};
}
