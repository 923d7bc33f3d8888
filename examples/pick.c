/* Chooses a device and prints its memory budget. */
#include <devpick.h>
#include <stdio.h>

int main(void)
{
    devpick_snapshot *snapshot;
    devpick_selection *selection;
    if (devpick_snapshot_take(&(devpick_snapshot_options){.wake = true}, &snapshot) ||
        devpick_select(snapshot, NULL, &selection)) {
        fprintf(stderr, "%s\n", devpick_error());
        return 1;
    }
    if (devpick_selection_warning(selection))
        fprintf(stderr, "%s\n", devpick_selection_warning(selection));
    const devpick_device *device = devpick_selection_device(selection, 0);
    char size[DEVPICK_SIZE_TEXT];
    printf("%s '%s' may use %s\n", devpick_selection_spec(selection, 0),
           devpick_device_name(device),
           devpick_format_size(devpick_device_budget(device).limit, size));
    devpick_selection_free(selection);
    devpick_snapshot_free(snapshot);
    return 0;
}
