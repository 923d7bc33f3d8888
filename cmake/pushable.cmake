# devpick-probe gets pushed to machines that may lack Jansson, so it takes the static one where the
# system has it. That is not built for shared libraries, but it suits a program.
if(NOT DEVPICK_BUNDLE_JANSSON AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  find_library(DEVPICK_STATIC_JANSSON libjansson.a HINTS ${JANSSON_LIBDIR})
  if(DEVPICK_STATIC_JANSSON)
    target_link_libraries(devpick-probe PRIVATE ${DEVPICK_STATIC_JANSSON})
    target_link_options(devpick-probe PRIVATE LINKER:--as-needed)
  endif()
endif()
target_link_libraries(devpick-probe PRIVATE PkgConfig::JANSSON)

# A copy under the name by which devpick knows which machines it suits.
set(DEVPICK_PUSHABLE_DIR ${PROJECT_BINARY_DIR} CACHE PATH "Where the target pushable-probe puts it")
add_custom_target(pushable-probe VERBATIM
                  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:devpick-probe>
                          ${DEVPICK_PUSHABLE_DIR}/devpick-probe-${platform}
                  COMMENT "Making ${DEVPICK_PUSHABLE_DIR}/devpick-probe-${platform}")
