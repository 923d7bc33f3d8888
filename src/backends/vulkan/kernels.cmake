find_program(DEVPICK_GLSLANG NAMES glslang glslangValidator REQUIRED)

# Compiles a shader into generated/NAME.h, which defines the array NAME. More arguments go to glslang.
function(devpick_add_shader target name source)
  set(header ${PROJECT_BINARY_DIR}/generated/${name}.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${source} VERBATIM
                     COMMAND ${DEVPICK_GLSLANG} --quiet -V --vn ${name} -o ${header} ${ARGN} ${source})
  target_sources(${target} PRIVATE ${header})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
set(vulkan_kernels ${CMAKE_CURRENT_LIST_DIR}/kernels.comp)
foreach(kernel fp64 fp32 fill sum empty)
  string(TOUPPER ${kernel} macro)
  devpick_add_shader(devpick_objects dp_spirv_${kernel} ${vulkan_kernels} -D${macro})
endforeach()
devpick_add_shader(devpick_objects dp_spirv_matrix ${vulkan_kernels} -DMATRIX --target-env vulkan1.2)
