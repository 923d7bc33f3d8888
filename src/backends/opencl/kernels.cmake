# The driver compiles the kernels, so their source goes into the library as a list of bytes.
set(opencl_kernels ${CMAKE_CURRENT_LIST_DIR}/kernels.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${opencl_kernels})
file(READ ${opencl_kernels} opencl_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," opencl_bytes ${opencl_bytes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/opencl_kernels.inc CONTENT "${opencl_bytes}\n")
