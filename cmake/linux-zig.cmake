# A toolchain file for Zig's C compiler, which can link against an older glibc than this machine's:
# -DDEVPICK_ZIG=PROGRAM -DDEVPICK_GLIBC=2.28 -DCMAKE_SYSTEM_PROCESSOR=aarch64
set(CMAKE_SYSTEM_NAME Linux)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR DEVPICK_ZIG DEVPICK_GLIBC)
string(REPLACE ppc powerpc arch ${CMAKE_SYSTEM_PROCESSOR})
set(CMAKE_C_COMPILER ${DEVPICK_ZIG} cc -target ${arch}-linux-gnu.${DEVPICK_GLIBC})
# Without this, Zig splits the AVX-512 kernels into halves, and the CPU measures half as fast.
if(arch STREQUAL x86_64)
  set(CMAKE_C_FLAGS_INIT -mevex512)
endif()
