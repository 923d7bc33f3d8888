# It compiles everywhere, but only a Mac's registry lists it.
if(APPLE)
  target_compile_definitions(devpick_objects PRIVATE DP_WITH_METAL)
endif()
