/* What fuzz targets share. A target defines LLVMFuzzerTestOneInput() and returns 0. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(claim) ((claim) ? (void)0 : fuzz_abort(#claim, __FILE__, __LINE__))
_Noreturn void fuzz_abort(const char *claim, const char *file, int line);

/* True for DEVPICK_OK. A failure must have left a message of its own, fit for a terminal. */
#define succeeds(call) (dp_error_set("%s", ""), fuzz_judge(call))
bool fuzz_judge(devpick_status status);

/* The input with a terminator, for the caller to free. */
char *fuzz_text(const uint8_t *data, size_t size);

/* A scratch folder, removed at exit. */
const char *fuzz_folder(void);
void fuzz_folder_empty(void);
/* Writes a file there and returns its path. The name may have folders, and must not lead out. */
struct dp_path fuzz_write(const char *name, const void *bytes, size_t count);

#endif
