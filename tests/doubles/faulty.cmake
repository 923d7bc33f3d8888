# Loaders that pass calls on to another, and fail those that they are told to.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()
foreach(library OpenCL vulkan)
  string(TOLOWER ${library} api)
  add_library(double_faulty_${api} SHARED ${CMAKE_CURRENT_LIST_DIR}/faulty_${api}.c)
  target_link_libraries(double_faulty_${api} PRIVATE PkgConfig::JANSSON ${CMAKE_DL_LIBS})
  set_target_properties(double_faulty_${api} PROPERTIES OUTPUT_NAME ${library} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/doubles/faulty_${api})
endforeach()
