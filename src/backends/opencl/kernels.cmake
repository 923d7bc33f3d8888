# The driver compiles the kernels, so their source goes into the library.
embed_file(${CMAKE_CURRENT_LIST_DIR}/kernels.cl opencl_kernels.inc)
