/* Stands in for libFuzzer: gives the target each file that is named. */
#include "fuzz.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        struct dp_text input = {0};
        require(dp_file_read(argv[i], 1 << 20, &input) == DEVPICK_OK);
        LLVMFuzzerTestOneInput((const uint8_t *)dp_text_get(&input), input.length);
        free(input.data);
    }
    return 0;
}
