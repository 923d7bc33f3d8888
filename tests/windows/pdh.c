/* A double of pdh.dll, with one counter: `usage` in DXGI_DOUBLE's file, by instance. */
#include "../doubles/portable.h"

#include <pdh.h>
#include <pdhmsg.h>

PDH_STATUS WINAPI PdhOpenQueryW(LPCWSTR source, DWORD_PTR user, PDH_HQUERY *query)
{
    (void)source, (void)user;
    *query = description("DXGI_DOUBLE");
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhAddEnglishCounterW(PDH_HQUERY query, LPCWSTR path, DWORD_PTR user,
                                        PDH_HCOUNTER *counter)
{
    (void)user;
    *counter = json_object_get(query, "usage");
    return *counter && wcscmp(path, L"\\GPU Adapter Memory(*)\\Dedicated Usage") == 0
               ? ERROR_SUCCESS
               : (PDH_STATUS)PDH_CSTATUS_NO_OBJECT;
}

PDH_STATUS WINAPI PdhCollectQueryData(PDH_HQUERY query)
{
    (void)query;
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhGetFormattedCounterArrayW(PDH_HCOUNTER counter, DWORD format, LPDWORD size,
                                               LPDWORD count, PPDH_FMT_COUNTERVALUE_ITEM_W items)
{
    static wchar_t names[16][64];
    if (format != PDH_FMT_LARGE || *size < sizeof names)
        return (PDH_STATUS)PDH_INVALID_ARGUMENT;
    const char *name;
    const json_t *value;
    *count = 0;
    json_object_foreach (counter, name, value) {
        MultiByteToWideChar(CP_UTF8, 0, name, -1, names[*count], 64);
        items[*count] = (PDH_FMT_COUNTERVALUE_ITEM_W){
            .szName = names[*count], .FmtValue.largeValue = json_integer_value(value)};
        ++*count;
    }
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhCloseQuery(PDH_HQUERY query)
{
    (void)query;
    return ERROR_SUCCESS;
}
