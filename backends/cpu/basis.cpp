#include "cpu/basis.hpp"

#include <cstring>

namespace truenear::cpu {
namespace {

// The float64 fields, in the order of the bytes. The mirrors follow them.
template <class SomeBasis, class Visit>
void for_each_field(SomeBasis& basis, const Visit& visit) {
  visit(&basis.frame.centre_norm, 1);
  visit(&basis.tail_share, 1);
  visit(&basis.gallery_rows, 1);
  visit(basis.frame.centre.data(), basis.frame.centre.size());
  visit(basis.frame.axis.data(), basis.frame.axis.size());
  visit(basis.weights.data(), basis.weights.size());
  visit(basis.gains.data(), basis.gains.size());
}

}  // namespace

Basis::Basis(size_t dim, bool fitted)
    : is_fitted(fitted), stages(dim, fitted), rotation(dim), gains(stages.size(), 1) {
  frame.centre.resize(codes::step_count(dim) * kStepDims);
  frame.axis = frame.centre;
  weights.fill(1);
}

Basis::Basis(size_t dim, Shape shape, const std::byte* bytes) : Basis(dim, shape.is_fitted != 0) {
  for_each_field(*this, [&](double* values, size_t count) {
    std::memcpy(values, bytes, count * sizeof(double));
    bytes += count * sizeof(double);
  });
  rotation = Rotation(
      dim, {reinterpret_cast<const float*>(bytes), shape.reflections * Vectors::width_for(dim)});
}

size_t Basis::byte_count(size_t dim, Shape shape) {
  size_t bytes = shape.reflections * Vectors::width_for(dim) * sizeof(float);
  const Basis blank(dim, shape.is_fitted != 0);
  for_each_field(blank, [&](const double*, size_t count) { bytes += count * sizeof(double); });
  return bytes;
}

void Basis::write(std::byte* bytes) const {
  for_each_field(*this, [&](const double* values, size_t count) {
    std::memcpy(bytes, values, count * sizeof(double));
    bytes += count * sizeof(double);
  });
  std::ranges::copy(std::as_bytes(rotation.mirrors()), bytes);
}

}  // namespace truenear::cpu
