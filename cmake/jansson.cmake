# Defines the target PkgConfig::JANSSON: the system's library, or one built here and linked in.
option(DEVPICK_BUNDLE_JANSSON
       "Build Jansson from source and link it in; AUTO takes the system's if no source is at hand"
       ${CMAKE_CROSSCOMPILING})
set(DEVPICK_JANSSON_ARCHIVE ${PROJECT_BINARY_DIR}/jansson.tar.gz CACHE FILEPATH
    "Jansson's source archive; it is fetched if it is missing")

function(devpick_bundle_jansson)
  set(version 2.14)
  set(source ${DEVPICK_JANSSON_ARCHIVE})
  if(NOT EXISTS ${source})
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-jansson ${version} ${source}
                    OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(NOT EXISTS ${source} AND DEVPICK_BUNDLE_JANSSON STREQUAL AUTO)
    find_package(PkgConfig QUIET)
    pkg_check_modules(JANSSON IMPORTED_TARGET jansson>=${version})
    if(JANSSON_FOUND)
      return()
    endif()
  endif()
  if(NOT EXISTS ${source})
    set(source https://github.com/akheron/jansson/archive/v${version}.tar.gz)
  endif()

  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW) # or its project would ignore the visibility
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # and these options
  set(CMAKE_C_VISIBILITY_PRESET hidden)
  set(JANSSON_BUILD_DOCS OFF)
  set(JANSSON_EXAMPLES OFF)
  set(JANSSON_INSTALL OFF)
  set(JANSSON_WITHOUT_TESTS ON)
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  include(FetchContent)
  FetchContent_Declare(jansson URL ${source}
      URL_HASH SHA256=c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b)
  FetchContent_MakeAvailable(jansson)
  target_compile_options(jansson PRIVATE -w)
  target_include_directories(jansson SYSTEM INTERFACE $<BUILD_INTERFACE:${jansson_BINARY_DIR}/include>)
  add_library(PkgConfig::JANSSON ALIAS jansson)
endfunction()

if(DEVPICK_BUNDLE_JANSSON)
  devpick_bundle_jansson()
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)
endif()
