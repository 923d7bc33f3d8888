add_executable(example_pick pick.c)
target_link_libraries(example_pick PRIVATE devpick_shared)
