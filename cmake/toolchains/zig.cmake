# Any target of zig's Clang, which brings the C and C++ libraries for each. The environment variable
# ZIG_TARGET names it, such as x86_64-linux-musl, aarch64-macos.13.3 or x86_64-linux-gnu.2.28. The
# package ziglang must be installed for the first python3 on the path.
if(NOT DEFINED ENV{ZIG})
  execute_process(COMMAND python3 -c "import ziglang; print(ziglang.__path__[0] + '/zig', end='')"
                  OUTPUT_VARIABLE zig COMMAND_ERROR_IS_FATAL ANY)
  set(ENV{ZIG} ${zig})
endif()

string(REPLACE "-" ";" parts "$ENV{ZIG_TARGET}")
list(GET parts 0 processor)
cmake_host_system_information(RESULT own_processor QUERY OS_PLATFORM)
if("$ENV{ZIG_TARGET}" MATCHES "macos")
  set(CMAKE_SYSTEM_NAME Darwin)
elseif(NOT "$ENV{ZIG_TARGET}" MATCHES "^${own_processor}-linux-gnu")
  # What is built for this machine's own kind is no cross build, and so gets its GPU kernels.
  set(CMAKE_SYSTEM_NAME Linux)
  if(processor STREQUAL "aarch64")
    set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
  endif()
endif()
set(CMAKE_SYSTEM_PROCESSOR ${processor})

set(CMAKE_C_COMPILER $ENV{ZIG} cc -target $ENV{ZIG_TARGET})
set(CMAKE_CXX_COMPILER $ENV{ZIG} c++ -target $ENV{ZIG_TARGET})
foreach(language C CXX)
  # Unasked, zig adds debugging information, and checks to code that is not optimised.
  set(CMAKE_${language}_FLAGS_INIT "-g0 -fno-sanitize=undefined")
  set(CMAKE_${language}_ARCHIVE_CREATE "$ENV{ZIG} ar qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL "Darwin")
  # With zig's mix of headers, whichever of <cfloat> and <cmath> comes second loses its macros.
  string(APPEND CMAKE_CXX_FLAGS_INIT " -U__STRICT_ANSI__ -include float.h")
  set(CMAKE_PROJECT_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/zig_macos_modules.cmake)
elseif("$ENV{ZIG_TARGET}" MATCHES "musl")
  # A program would otherwise be static, and could open no plug-in.
  set(CMAKE_EXE_LINKER_FLAGS_INIT -dynamic)
endif()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
