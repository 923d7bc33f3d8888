# zig is its own archiver, and links without Apple's tools.
set(CMAKE_C_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>" "${ZIG} ar qcs <TARGET> <OBJECTS>")
