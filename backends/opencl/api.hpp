// The part of OpenCL 1.2 that the back end uses, declared here so that it builds without an SDK. A
// test compares it with the Khronos headers where they are installed.
#pragma once

#include <cstddef>
#include <cstdint>

// The Khronos headers' own tags, so that the two sets of declarations can be compared as types.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier)

namespace truenear::opencl {

using Status = int32_t;
using PlatformId = _cl_platform_id*;
using DeviceId = _cl_device_id*;
using Context = _cl_context*;
using Queue = _cl_command_queue*;
using Memory = _cl_mem*;
using ProgramId = _cl_program*;
using KernelId = _cl_kernel*;
using Event = _cl_event*;

// X(our name, Khronos' name, value)
#define TRUENEAR_OPENCL_CONSTANTS(X)                             \
  X(kSuccess, CL_SUCCESS, 0)                                     \
  X(kDeviceNotFound, CL_DEVICE_NOT_FOUND, -1)                    \
  X(kAllocationFailure, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)    \
  X(kOutOfResources, CL_OUT_OF_RESOURCES, -5)                    \
  X(kOutOfHostMemory, CL_OUT_OF_HOST_MEMORY, -6)                 \
  X(kBuildFailure, CL_BUILD_PROGRAM_FAILURE, -11)                \
  X(kInvalidBufferSize, CL_INVALID_BUFFER_SIZE, -61)             \
  X(kPlatformNotFound, CL_PLATFORM_NOT_FOUND_KHR, -1001)         \
  X(kTypeGpu, CL_DEVICE_TYPE_GPU, 4U)                            \
  X(kTypeCpu, CL_DEVICE_TYPE_CPU, 2U)                            \
  X(kTypeAll, CL_DEVICE_TYPE_ALL, 0xFFFFFFFFU)                   \
  X(kDeviceType, CL_DEVICE_TYPE, 0x1000U)                        \
  X(kDeviceMemory, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101FU)           \
  X(kDeviceName, CL_DEVICE_NAME, 0x102BU)                        \
  X(kDeviceVersion, CL_DEVICE_VERSION, 0x102FU)                  \
  X(kDeviceSharesMemory, CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035U) \
  X(kContextPlatform, CL_CONTEXT_PLATFORM, 0x1084)               \
  X(kBuildLog, CL_PROGRAM_BUILD_LOG, 0x1183U)                    \
  X(kReadWrite, CL_MEM_READ_WRITE, 1U)                           \
  X(kHostAccessible, CL_MEM_ALLOC_HOST_PTR, 16U)                 \
  X(kMapRead, CL_MAP_READ, 1U)                                   \
  X(kMapWrite, CL_MAP_WRITE, 2U)

// X(name, result, parameters)
#define TRUENEAR_OPENCL_FUNCTIONS(X)                                                              \
  X(clGetPlatformIDs, Status, (uint32_t, PlatformId*, uint32_t*))                                 \
  X(clGetDeviceIDs, Status, (PlatformId, uint64_t, uint32_t, DeviceId*, uint32_t*))               \
  X(clGetDeviceInfo, Status, (DeviceId, uint32_t, size_t, void*, size_t*))                        \
  X(clCreateContext, Context,                                                                     \
    (const intptr_t*, uint32_t, const DeviceId*,                                                  \
     void (*)(const char*, const void*, size_t, void*), void*, Status*))                          \
  X(clReleaseContext, Status, (Context))                                                          \
  X(clCreateCommandQueue, Queue, (Context, DeviceId, uint64_t, Status*))                          \
  X(clReleaseCommandQueue, Status, (Queue))                                                       \
  X(clWaitForEvents, Status, (uint32_t, const Event*))                                            \
  X(clReleaseEvent, Status, (Event))                                                              \
  X(clFlush, Status, (Queue))                                                                     \
  X(clFinish, Status, (Queue))                                                                    \
  X(clCreateBuffer, Memory, (Context, uint64_t, size_t, void*, Status*))                          \
  X(clReleaseMemObject, Status, (Memory))                                                         \
  X(clEnqueueMapBuffer, void*,                                                                    \
    (Queue, Memory, uint32_t, uint64_t, size_t, size_t, uint32_t, const Event*, Event*, Status*)) \
  X(clEnqueueUnmapMemObject, Status, (Queue, Memory, void*, uint32_t, const Event*, Event*))      \
  X(clEnqueueWriteBuffer, Status,                                                                 \
    (Queue, Memory, uint32_t, size_t, size_t, const void*, uint32_t, const Event*, Event*))       \
  X(clEnqueueReadBuffer, Status,                                                                  \
    (Queue, Memory, uint32_t, size_t, size_t, void*, uint32_t, const Event*, Event*))             \
  X(clCreateProgramWithSource, ProgramId,                                                         \
    (Context, uint32_t, const char**, const size_t*, Status*))                                    \
  X(clBuildProgram, Status,                                                                       \
    (ProgramId, uint32_t, const DeviceId*, const char*, void (*)(ProgramId, void*), void*))       \
  X(clGetProgramBuildInfo, Status, (ProgramId, DeviceId, uint32_t, size_t, void*, size_t*))       \
  X(clReleaseProgram, Status, (ProgramId))                                                        \
  X(clCreateKernel, KernelId, (ProgramId, const char*, Status*))                                  \
  X(clReleaseKernel, Status, (KernelId))                                                          \
  X(clSetKernelArg, Status, (KernelId, uint32_t, size_t, const void*))                            \
  X(clEnqueueNDRangeKernel, Status,                                                               \
    (Queue, KernelId, uint32_t, const size_t*, const size_t*, const size_t*, uint32_t,            \
     const Event*, Event*))

#define TRUENEAR_DECLARE(name, vendor_name, value) inline constexpr auto name = (value);
TRUENEAR_OPENCL_CONSTANTS(TRUENEAR_DECLARE)
#undef TRUENEAR_DECLARE

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration
#define TRUENEAR_DECLARE(name, result, parameters) result(*name) parameters = nullptr;
  TRUENEAR_OPENCL_FUNCTIONS(TRUENEAR_DECLARE)
#undef TRUENEAR_DECLARE
};

// Opens the library on the first call that succeeds.
const Api& api();

// Throws a Failure that names the call, unless the status is kSuccess.
void check(Status status, const char* call);

}  // namespace truenear::opencl
