add_executable(example_pick pick.c)
target_link_libraries(example_pick PRIVATE devpick_shared)

add_executable(example_opencl opencl.c)
target_link_libraries(example_opencl PRIVATE devpick_shared OpenCL)

add_executable(example_vulkan vulkan.c)
target_link_libraries(example_vulkan PRIVATE devpick_shared vulkan)
devpick_add_shader(example_vulkan square_spirv ${CMAKE_CURRENT_SOURCE_DIR}/vulkan.comp --target-env vulkan1.2)

# The double only lends its names at link time. With no search path to it, the example loads
# whichever libcuda the machine offers.
add_executable(example_cuda cuda.c)
target_include_directories(example_cuda SYSTEM PRIVATE ${DEVPICK_NVIDIA_INCLUDE_DIR})
target_link_libraries(example_cuda PRIVATE devpick_shared double_cuda)
set_target_properties(example_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
