#include <cstring>
#include <utility>
#include <vector>

#include "drivers/simulator/handles.hpp"

namespace truenear::simulator {
namespace {

struct Stream {
  int device;
  std::vector<std::function<void()>> pending;
};

auto& streams = *new Handles<Stream>;
thread_local int capture_mode = 0;

void finish(Stream& stream) {
  for (const auto& work : std::exchange(stream.pending, {})) {
    if (!control().lost) work();
  }
}

}  // namespace

void enqueue(void* stream, std::function<void()> work) {
  streams.at(stream).pending.push_back(std::move(work));
}

void finish_all_streams() {
  for (const auto& [handle, stream] : streams.all()) finish(*stream);
}

void require_no_harm_to_capture() {
  require(!control().is_capturing || capture_mode == 2, "the call ruins another thread's capture");
}

// It touches no device, and so has no fault to inject.
int exchange_capture_mode(int* mode) {
  std::swap(*mode, capture_mode);
  return kSuccess;
}

int create_stream(const char* symbol, void** stream, unsigned flags) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    require(flags == 1, "a stream must not wait for the default stream");
    *stream = streams.add({required_device(), {}});
  });
}

int destroy_stream(const char* symbol, void* stream) {
  return vendor_call(symbol, CallKind::kUndo, [&] {
    require(streams.at(stream).pending.empty(), "the stream's work must be waited for");
    streams.remove(stream);
  });
}

// When it fails, the work is gone, and was never done.
int synchronise(const char* symbol, void* stream) {
  return vendor_call(symbol, CallKind::kUndo, [&] {
    require_no_harm_to_capture();
    if (control().calls == control().failing_call) streams.at(stream).pending.clear();
    finish(streams.at(stream));
  });
}

int upload(const char* symbol, Address destination, const void* source, size_t bytes,
           void* stream) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    require_pinned(source, bytes);
    std::byte* target = device_bytes(destination, bytes);
    enqueue(stream, [=] { std::memcpy(target, source, bytes); });
    control().uploaded_bytes += bytes;
  });
}

int download(const char* symbol, void* destination, Address source, size_t bytes, void* stream) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    require_pinned(destination, bytes);
    const std::byte* origin = device_bytes(source, bytes);
    enqueue(stream, [=] { std::memcpy(destination, origin, bytes); });
    control().downloaded_bytes += bytes;
  });
}

}  // namespace truenear::simulator
