/* mingw-w64's printf() writes an unbuffered stream byte by byte, which is slow on a console and
 * tears UTF-8 apart. The linker sends its calls here instead. */
#include "output.h"

#include <io.h>
#include <stdarg.h>

int print_bytewise(FILE *stream, const char *format,
                   va_list arguments) __asm__("__real___mingw_vfprintf");
int print_whole(FILE *stream, const char *format,
                va_list arguments) __asm__("__wrap___mingw_vfprintf");

int print_whole(FILE *stream, const char *format, va_list arguments)
{
    if (stream != stderr && (stream != stdout || !is_terminal(stream)))
        return print_bytewise(stream, format, arguments);
    char *text;
    int length = __mingw_vasprintf(&text, format, arguments);
    if (length < 0)
        return length;
    fflush(stream);
    length = _write(_fileno(stream), text, (unsigned)length);
    free(text);
    return length;
}
