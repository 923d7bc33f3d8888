find_package(Threads REQUIRED)

# Each double gets a folder of its own, so that LD_LIBRARY_PATH can offer it alone.
function(add_nvidia_double folder library)
    set(target double_${folder})
    add_library(${target} SHARED machine.c ${ARGN})
    target_include_directories(${target} SYSTEM PRIVATE ${NVIDIA_INCLUDE_DIR})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Werror)
    target_link_libraries(${target} PRIVATE PkgConfig::JANSSON Threads::Threads m)
    # A driver's state outlives dlclose.
    target_link_options(${target} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11
        C_VISIBILITY_PRESET default
        OUTPUT_NAME ${library}
        SOVERSION 1
        SKIP_BUILD_RPATH ON
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/doubles/${folder})
endfunction()

add_nvidia_double(cuda cuda cuda_init.c cuda_visible.c cuda_device.c cuda_context.c
                  cuda_resource.c cuda_stream.c cuda_memory.c cuda_module.c cuda_kernels.c)
add_nvidia_double(nvml nvidia-ml nvml_init.c nvml_device.c nvml_process.c nvml_peers.c)
