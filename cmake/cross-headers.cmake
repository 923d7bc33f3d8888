# The headers of libraries that are loaded at run time suit every target, so a cross build borrows
# this machine's, without the C library's that lie beside them.
file(GLOB borrowed_headers /usr/include/CL /usr/include/vulkan /usr/include/vk_video
     /usr/include/curl /usr/include/*-linux-*/curl)
file(COPY ${borrowed_headers} DESTINATION ${PROJECT_BINARY_DIR}/borrowed)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/borrowed)
