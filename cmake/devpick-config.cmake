# Defines devpick::devpick (shared), devpick::static, devpick::probe and devpick::tool.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/devpick-targets.cmake)
