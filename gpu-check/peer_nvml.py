"""The usual script that looks for a free card. It calls NVML as pynvml does, but starts sooner."""

import ctypes

nvml = ctypes.CDLL("libnvidia-ml.so.1")
count = ctypes.c_uint()
if status := nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
    raise SystemExit(f"NVML returned {status}")
for index in range(count.value):
    card = ctypes.c_void_p()
    name = ctypes.create_string_buffer(96)
    memory = (ctypes.c_ulonglong * 3)()
    load = (ctypes.c_uint * 2)()
    nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(card))
    nvml.nvmlDeviceGetName(card, name, len(name))
    nvml.nvmlDeviceGetMemoryInfo(card, memory)
    nvml.nvmlDeviceGetUtilizationRates(card, load)
    print(index, name.value.decode(), memory[1], load[0])
nvml.nvmlShutdown()
