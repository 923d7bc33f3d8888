#define prctl(option, value) ((void)0)
