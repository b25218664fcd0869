// The simulated devices behind both vendors' libraries. Device addresses cannot be dereferenced,
// fresh memory is poisoned, and work is put off until its stream is synchronised.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "drivers/simulator/control.hpp"
#include "module/image.hpp"

#define SIMULATED extern "C" __attribute__((visibility("default")))

namespace truenear::simulator {

using Address = uint64_t;

// CUDA and HIP number these alike.
enum Error : uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialised = 3,
  kNoBinaryForGpu = 209,
  kNotFound = 500,
  kIllegalAddress = 700,
  kUnknown = 999,
};

// Each library defines these.
extern const module::Kind kKind;
Control initial_control();
int current_device();  // of this thread; negative if there is none
bool code_fits(const char* code, const std::string& target);

Control& control();

// Thrown by a call's body, and returned by vendor_call.
struct Refusal {
  Error error;
};
// Records a violation and refuses the call, unless the rule holds.
void require(bool holds, const char* rule);

enum class CallKind : uint8_t {
  kInitialise,
  kHostOnly,  // works on a lost device
  kDevice,
  // These take effect even when they fail, as real ones do when they report an earlier fault.
  kHostOnlyUndo,
  kUndo,
};

// Runs the body of an exported function under the one lock, or fails as the test has asked.
int vendor_call(const char* symbol, CallKind kind, const std::function<void()>& body);

DeviceState& device_at(int index);

// Whole calls.
int measure_memory(const char* symbol, size_t* free, size_t* total);
int allocate(const char* symbol, Address* address, size_t bytes);
int free(const char* symbol, Address address);
int allocate_pinned(const char* symbol, void** data, size_t bytes, unsigned flags);
int free_pinned(const char* symbol, void* data);
int create_stream(const char* symbol, void** stream, unsigned flags);
int destroy_stream(const char* symbol, void* stream);
int exchange_capture_mode(int* mode);
int synchronise(const char* symbol, void* stream);
int upload(const char* symbol, Address destination, const void* source, size_t bytes, void* stream);
int download(const char* symbol, void* destination, Address source, size_t bytes, void* stream);
int load_module(const char* symbol, void** module, const void* code);
int unload_module(const char* symbol, void* module);
int find_kernel(const char* symbol, void** kernel, void* module, const char* name);

struct Launch {
  void* kernel;
  std::array<unsigned, 3> groups;
  std::array<unsigned, 3> threads;
  unsigned shared_bytes;
  void* stream;
  void** arguments;
  void** extra;
};
int launch(const char* symbol, const Launch& request);

// For the bodies of calls.
int required_device();
void require_owner(int device);
std::byte* device_bytes(Address address, size_t bytes);
void require_pinned(const void* data, size_t bytes);
void enqueue(void* stream, std::function<void()> work);
void finish_all_streams();
void require_no_harm_to_capture();

}  // namespace truenear::simulator
