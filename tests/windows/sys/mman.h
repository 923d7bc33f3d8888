/* Under Wine, committed pages cost nothing until they are touched. */
#include <windows.h>

#define MAP_FAILED NULL
#define mmap(place, bytes, ...) VirtualAlloc(place, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
#define munmap(pages, bytes) VirtualFree(pages, 0, MEM_RELEASE)
