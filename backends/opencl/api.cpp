#include "opencl/api.hpp"

#include "base/failure.hpp"
#include "base/os/system.hpp"
#include "base/shared_library.hpp"

namespace truenear::opencl {
namespace {

Api open_api() {
  const auto library = core::SharedLibrary::first_of(
      "TRUENEAR_OPENCL_LIBRARY",
      {os::by_system("libOpenCL.so.1", "/System/Library/Frameworks/OpenCL.framework/OpenCL",
                     "OpenCL.dll")});
  Api functions;
#define TRUENEAR_REQUIRE(name, result, parameters) library.require(#name, functions.name);
  TRUENEAR_OPENCL_FUNCTIONS(TRUENEAR_REQUIRE)
#undef TRUENEAR_REQUIRE
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = open_api();
  return functions;
}

void check(Status status, const char* call) {
  if (status == kSuccess) return;
  // A buffer may be too large for one allocation though the device has the room.
  if (status == kAllocationFailure || status == kOutOfHostMemory || status == kInvalidBufferSize) {
    core::fail(TN_ERROR_MEMORY, call, " ran out of memory (OpenCL error ", status, ")");
  }
  core::fail(TN_ERROR_BACKEND, call, " failed with OpenCL error ", status);
}

}  // namespace truenear::opencl
