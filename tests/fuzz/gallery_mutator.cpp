// Most of a gallery file is padding and vectors, and all the rest is checksummed, so blind
// mutations teach nothing. These aim at one part, and mostly repair the checksums afterwards.
#include <algorithm>
#include <cstring>
#include <random>

#include "fuzzer.hpp"
#include "gallery_checksums.hpp"

namespace truenear::fuzz {
namespace {

using storage::kBlockBytes;
using storage::Place;
using storage::RecordHeader;

constexpr size_t kHeaderFieldBytes = 64;
constexpr size_t kAlignment = 64;

void mutate_in_place(uint8_t* data, size_t size) {
  if (size == 0) return;
  std::vector<uint8_t> copy(data, data + size);
  std::copy_n(copy.begin(), LLVMFuzzerMutate(copy.data(), size, size), data);
}

// The record grows by kAlignment and its gap takes up the slack, so later payloads stay aligned.
size_t resize_payload(uint8_t* data, size_t size, size_t most, const Place& place) {
  if (place.end() > size || size + kAlignment > most) return size;
  std::vector<uint8_t> payload(data + place.payload, data + place.payload + place.length);
  payload.resize(place.length + kAlignment);
  payload.resize(LLVMFuzzerMutate(payload.data(), place.length, payload.size()));
  const size_t end = place.end() + kAlignment;
  std::memmove(data + end, data + place.end(), size - place.end());
  std::copy_backward(payload.begin(), payload.end(), data + end);
  RecordHeader record;
  std::memcpy(&record, data + place.header, sizeof(record));
  record.length = payload.size();
  record.gap = static_cast<uint32_t>(end - payload.size() - place.header - sizeof(record));
  std::memcpy(data + place.header, &record, sizeof(record));
  return size + kAlignment;
}

size_t mutate(uint8_t* data, size_t size, size_t most, std::minstd_rand& random) {
  std::vector<uint8_t> copy(data, data + size);
  const std::vector<Place> records = repair_checksums(copy, false);
  if (records.empty()) return LLVMFuzzerMutate(data, size, most);
  const Place& record = records[random() % records.size()];
  switch (random() % 10) {
    case 0:
      return LLVMFuzzerMutate(data, size, most);
    case 1:
      return record.header + random() % (size - record.header);
    case 2:
      return resize_payload(data, size, most, record);
    case 3:
      mutate_in_place(data, kHeaderFieldBytes);
      return size;
    case 4:
      mutate_in_place(data + kBlockBytes, kCommitPointBytes);
      if (random() % 2 == 0) {
        std::copy_n(data + kBlockBytes, kCommitPointBytes, data + 2 * kBlockBytes);
      }
      return size;
    case 5:
    case 6:
      mutate_in_place(data + record.header, sizeof(RecordHeader));
      return size;
    default:
      mutate_in_place(data + record.payload, record.length);
      return size;
  }
}

}  // namespace
}  // namespace truenear::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  size = truenear::fuzz::mutate(data, size, most, random);
  if (random() % 4 != 0) truenear::fuzz::repair_checksums({data, size}, random() % 2 == 0);
  return size;
}
