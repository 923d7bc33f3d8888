#include "fuzz.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>

enum { OPEN_FOLDERS = 16 };

static struct dp_path folder;

void fuzz_abort(const char *claim, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not so: %s\nlast message: %s\n", file, line, claim, devpick_error());
    abort();
}

bool fuzz_judge(devpick_status status)
{
    if (status == DEVPICK_OK)
        return true;
    require(*devpick_error() && !strchr(devpick_error(), '\033'));
    return false;
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    require(text);
    return size ? memcpy(text, data, size) : text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    return place->level ? remove(path) : 0;
}

void fuzz_folder_empty(void)
{
    require(nftw(fuzz_folder(), remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_folder(void)
{
    fuzz_folder_empty();
    remove(folder.text);
}

const char *fuzz_folder(void)
{
    if (!*folder.text) {
        const char *parent = getenv("TMPDIR");
        folder = dp_path("%s/devpick-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        require(mkdtemp(folder.text) && atexit(remove_folder) == 0);
    }
    return folder.text;
}

struct dp_path fuzz_write(const char *name, const void *bytes, size_t count)
{
    require(!strstr(name, ".."));
    struct dp_path path = dp_path("%s/%s", fuzz_folder(), name);
    FILE *file = fopen(path.text, "wb");
    if (!file && dp_folder_make(dp_path_folder(path.text).text) == DEVPICK_OK)
        file = fopen(path.text, "wb");
    /* A name from the input may clash with a folder's, which only leaves the file out. */
    if (file)
        require(fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
    return path;
}
