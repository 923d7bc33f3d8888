/* A double of dxgi.dll. DXGI_DOUBLE names a file of `adapters`. */
#define COBJMACROS
#include "../doubles/portable.h"

#include <stdbool.h>
#include <windows.h>

#include <initguid.h>

#include <dxgi1_4.h>

struct adapter {
    IDXGIAdapter3 com;
    const json_t *facts;
};

static ULONG WINAPI release_adapter(IDXGIAdapter3 *self)
{
    (void)self;
    return 1;
}

static HRESULT WINAPI convert(IDXGIAdapter3 *self, REFIID kind, void **other)
{
    bool has = IsEqualIID(kind, &IID_IDXGIAdapter3) &&
               json_object_get(((struct adapter *)self)->facts, "budget");
    *other = has ? self : NULL;
    return has ? S_OK : E_NOINTERFACE;
}

static HRESULT WINAPI describe(IDXGIAdapter3 *self, DXGI_ADAPTER_DESC1 *answer)
{
    const json_t *facts = ((struct adapter *)self)->facts;
    *answer = (DXGI_ADAPTER_DESC1){.VendorId = (UINT)number(facts, "vendor"),
                                   .DedicatedVideoMemory = (SIZE_T)number(facts, "dedicated"),
                                   .SharedSystemMemory = (SIZE_T)number(facts, "shared"),
                                   .Flags = (UINT)number(facts, "flags")};
    bytes(facts, "luid", (unsigned char *)&answer->AdapterLuid);
    MultiByteToWideChar(CP_UTF8, 0, text(facts, "name"), -1, answer->Description, 128);
    return number(facts, "removed") ? DXGI_ERROR_DEVICE_REMOVED : S_OK;
}

static HRESULT WINAPI tell_budget(IDXGIAdapter3 *self, UINT node, DXGI_MEMORY_SEGMENT_GROUP group,
                                  DXGI_QUERY_VIDEO_MEMORY_INFO *answer)
{
    const char *key = group == DXGI_MEMORY_SEGMENT_GROUP_LOCAL ? "budget" : "shared";
    *answer = (DXGI_QUERY_VIDEO_MEMORY_INFO){
        .Budget = (UINT64)number(((struct adapter *)self)->facts, key)};
    return node ? E_INVALIDARG : S_OK;
}

static HRESULT WINAPI enumerate(IDXGIFactory1 *self, UINT index, IDXGIAdapter1 **answer)
{
    static IDXGIAdapter3Vtbl methods = {.QueryInterface = convert,
                                        .Release = release_adapter,
                                        .GetDesc1 = describe,
                                        .QueryVideoMemoryInfo = tell_budget};
    static struct adapter adapters[16];
    (void)self;
    const json_t *facts =
        json_array_get(json_object_get(description("DXGI_DOUBLE"), "adapters"), index);
    if (!facts)
        return DXGI_ERROR_NOT_FOUND;
    adapters[index] = (struct adapter){{&methods}, facts};
    *answer = (IDXGIAdapter1 *)&adapters[index];
    return S_OK;
}

static ULONG WINAPI release_factory(IDXGIFactory1 *self)
{
    (void)self;
    return 1;
}

HRESULT WINAPI CreateDXGIFactory1(REFIID kind, void **answer)
{
    static IDXGIFactory1Vtbl methods = {.Release = release_factory, .EnumAdapters1 = enumerate};
    static IDXGIFactory1 factory = {&methods};
    *answer = &factory;
    return IsEqualIID(kind, &IID_IDXGIFactory1) ? S_OK : E_NOINTERFACE;
}
