/* The little of POSIX that the tests and doubles use and mingw-w64 lacks. */
#ifndef TESTS_WINDOWS_POSIX_H
#define TESTS_WINDOWS_POSIX_H

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <windows.h>

#undef near
#define O_CLOEXEC (O_NOINHERIT | O_BINARY)
#define setenv(name, value, replace) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#define mkdtemp(pattern) (_mktemp(pattern) && mkdir(pattern) == 0)
/* Microsoft's raise() only exits. */
#define raise(signal) __builtin_trap()

static inline int dprintf(int file, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* Appending is not one step here, so processes take turns. */
    HANDLE turn = CreateMutexA(NULL, FALSE, "doubles' log");
    WaitForSingleObject(turn, INFINITE);
    int written = write(file, text, (unsigned)strlen(text));
    ReleaseMutex(turn);
    CloseHandle(turn);
    return written;
}

#endif
