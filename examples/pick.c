/* Opens the best device, and prints it with its memory budget. */
#include <devpick.h>
#include <stdio.h>

int main(void)
{
    const devpick_info *info;
    void *context, *stream = NULL; /* under CUDA, a CUcontext and a CUstream */
    if (devpick_get_info(NULL, &info) || devpick_get_handle(NULL, DEVPICK_CONTEXT, &context) ||
        (context && devpick_get_handle(NULL, DEVPICK_STREAM, &stream))) {
        fprintf(stderr, "%s\n", devpick_error());
        return 1;
    }
    if (info->warning)
        fprintf(stderr, "%s\n", info->warning);
    printf("%s\ncontext %p, stream %p\n", info->summary, context, stream);
    devpick_shutdown();
}
