add_executable(example_pick pick.c)
target_link_libraries(example_pick PRIVATE devpick_shared)

add_executable(example_opencl opencl.c)
target_link_libraries(example_opencl PRIVATE devpick_shared OpenCL)

add_executable(example_vulkan vulkan.c)
target_link_libraries(example_vulkan PRIVATE devpick_shared vulkan)
devpick_add_shader(example_vulkan square_spirv ${CMAKE_CURRENT_SOURCE_DIR}/vulkan.comp --target-env vulkan1.2)
