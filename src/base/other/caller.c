#include "base/process.h"

void dp_channel_follow_caller(void)
{
}
