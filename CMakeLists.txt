cmake_minimum_required(VERSION 3.18)
project(devpick VERSION 0.1.0 LANGUAGES C)

option(DEVPICK_WERROR "Treat warnings as errors" OFF)
set(DEVPICK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(DEVPICK_NVIDIA_INCLUDE_DIR "" CACHE PATH "Where cuda.h and nvml.h are; set it to build the tests")
if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat-security -Wstrict-prototypes
                    $<$<BOOL:${DEVPICK_WERROR}>:-Werror>)
if(DEVPICK_SANITIZE)
  add_compile_options(-fsanitize=${DEVPICK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DEVPICK_SANITIZE})
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM library_sources ${PROJECT_SOURCE_DIR}/src/probe/main.c)
add_library(devpick_objects OBJECT ${library_sources})
set_target_properties(devpick_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(devpick_objects PUBLIC include PRIVATE src ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(devpick_objects PRIVATE
                           DP_PROBE_FOLDER="${CMAKE_INSTALL_FULL_LIBEXECDIR}/devpick")
target_link_libraries(devpick_objects PUBLIC PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)
# These kernels are what is measured, so no build type may slow them.
set_source_files_properties(src/backends/cpu/kernels.c PROPERTIES
                            COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")
# A back end with a build step of its own, such as compiling kernels, describes it in its folder.
file(GLOB backend_steps CONFIGURE_DEPENDS src/backends/*/*.cmake)
foreach(step ${backend_steps})
  include(${step})
endforeach()

add_library(devpick_shared SHARED)
add_library(devpick_static STATIC)
foreach(library devpick_shared devpick_static)
  target_link_libraries(${library} PRIVATE devpick_objects)
  target_include_directories(${library} INTERFACE include)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME devpick)
endforeach()
set_target_properties(devpick_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

add_executable(devpick-probe src/probe/main.c)
target_include_directories(devpick-probe PRIVATE src)
target_link_libraries(devpick-probe PRIVATE devpick_static)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(devpick ${cli_sources})
target_include_directories(devpick PRIVATE cli)
target_link_libraries(devpick PRIVATE devpick_static)
add_dependencies(devpick devpick-probe)

if(DEVPICK_NVIDIA_INCLUDE_DIR)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
  include(gpu-check/bundle.cmake)
endif()
