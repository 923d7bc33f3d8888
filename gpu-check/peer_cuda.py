"""Prints the UUIDs that the CUDA driver shows this process, in its order."""

import ctypes
import json
import uuid

cuda = ctypes.CDLL("libcuda.so.1")
count = ctypes.c_int()
if status := cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
    raise SystemExit(f"CUDA returned {status}")
uuids = [ctypes.create_string_buffer(16) for _ in range(count.value)]
for ordinal, buffer in enumerate(uuids):
    device = ctypes.c_int()
    cuda.cuDeviceGet(ctypes.byref(device), ordinal)
    cuda.cuDeviceGetUuid_v2(buffer, device)
print(json.dumps([str(uuid.UUID(bytes=buffer.raw)) for buffer in uuids]))
