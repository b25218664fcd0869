# zig cannot link a bundle, and dlopen opens a dynamic library just as well.
set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -dynamiclib)
