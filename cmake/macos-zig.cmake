# A toolchain file for zig, which carries macOS's C headers: -DZIG=PATH if it is not on PATH, and
# -DCMAKE_SYSTEM_PROCESSOR=x86_64 for Intel's Macs.
set(CMAKE_SYSTEM_NAME Darwin)
if(NOT CMAKE_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
endif()
find_program(ZIG zig REQUIRED)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSTEM_PROCESSOR ZIG)
set(CMAKE_C_COMPILER ${ZIG} cc -target ${CMAKE_SYSTEM_PROCESSOR}-macos.11.0 -fno-sanitize=undefined)
set(CMAKE_USER_MAKE_RULES_OVERRIDE_C ${CMAKE_CURRENT_LIST_DIR}/macos-zig-rules.cmake)
set(CMAKE_INSTALL_NAME_TOOL false)
