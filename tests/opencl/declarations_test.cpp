// Compares the back end's declarations of OpenCL with the Khronos headers.
#include <gtest/gtest.h>

#include <type_traits>

#include "opencl/api.hpp"

#if __has_include(<CL/cl_ext.h>)

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

namespace truenear::opencl {

TEST(OpenClDeclarations, ConstantsAndSignaturesMatch) {
#define SAME_VALUE(name, vendor_name, value) \
  EXPECT_EQ(int64_t{name}, int64_t{vendor_name}) << #vendor_name;
  TRUENEAR_OPENCL_CONSTANTS(SAME_VALUE)
#define SAME_TYPE(name, result, parameters) \
  EXPECT_TRUE((std::is_same_v<decltype(Api::name), decltype(&(name))>)) << #name;
  TRUENEAR_OPENCL_FUNCTIONS(SAME_TYPE)
}

}  // namespace truenear::opencl

#else

TEST(OpenClDeclarations, ConstantsAndSignaturesMatch) {
  GTEST_SKIP() << "the Khronos headers are not installed (opencl-c-headers on Debian)";
}

#endif
