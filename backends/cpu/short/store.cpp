#include "cpu/short/store.hpp"

#include <algorithm>

#include "base/scope_exit.hpp"
#include "cpu/short/encoder.hpp"

namespace truenear::cpu {
namespace {

using codes::kPanelRows;

// Fewer at a time would be mostly set-up.
constexpr size_t kLeastRowsToExtend = 256;

// In byte multiplications, of which a float32 one costs about two.
int64_t row_cost(const Basis& basis) {
  return static_cast<int64_t>(basis.width() * (2 * basis.size() + 64));
}

}  // namespace

ShortStore::Codes::Codes(Basis fitted, size_t capacity)
    : basis(std::move(fitted)), bytes(capacity / kPanelRows * codes::Panel::bytes(basis.size())) {}

bool ShortStore::earn(uint64_t work, const Panels& full, uint64_t bearable) const {
  if (!has_work_.load(std::memory_order_relaxed)) return false;
  const int64_t credit = credit_ += static_cast<int64_t>(work);
  const Codes* known = codes();
  const auto price = known != nullptr ? row_cost(known->basis) * int64_t{kLeastRowsToExtend}
                                      : static_cast<int64_t>(fitting_cost(full.dim));
  if (credit < price || (known == nullptr && bearable < fitting_cost(full.dim))) return false;
  if (is_claimed_.exchange(true, std::memory_order_acquire)) return false;
  const core::ScopeExit release([this] { is_claimed_.store(false, std::memory_order_release); });
  if (!has_work_) return false;
  const bool fits = !codes_;
  try {
    fits ? fit(full) : extend(full);
  } catch (const std::bad_alloc&) {
    credit_ = 0;
    session_.coder.host->log(TN_LOG_INFO, "there is no memory for short codes at the moment");
  }
  return fits;
}

void ShortStore::fit(const Panels& full) const {
  credit_ = 0;
  std::optional<Basis> basis = fit_basis(session_.kernel, full, row_count_);
  if (!basis) {
    fit_from_ = 2 * row_count_;
    has_work_ = false;
    return;
  }
  auto fitted = std::make_unique<Codes>(std::move(*basis), capacity_);
  fitted->loss_ratio = ShortEncoder(session_, fitted->basis, 1)
                           .encode_rows(full, 0, kLeastRowsToExtend, fitted->bytes.as<std::byte>());
  const std::string message =
      core::concat("a segment of ", row_count_, " rows gets short codes of ", fitted->basis.size(),
                   " dimensions");
  codes_ = std::move(fitted);
  published_.store(codes_.get(), std::memory_order_release);
  session_.coder.host->log(TN_LOG_DEBUG, message.c_str());
}

void ShortStore::extend(const Panels& full) const {
  const size_t first = codes_->rows;
  const int64_t cost = row_cost(codes_->basis);
  const auto affordable = static_cast<size_t>(credit_ / cost);
  const size_t count = std::min(affordable, row_count_ - first) / kPanelRows * kPanelRows;
  if (count == 0) return;
  ShortEncoder(session_, codes_->basis, codes_->loss_ratio)
      .encode_rows(full, first, count, codes_->bytes.as<std::byte>());
  codes_->rows.store(first + count, std::memory_order_release);
  credit_ -= cost * static_cast<int64_t>(count);
  has_work_ = first + count + kPanelRows <= row_count_;
}

void ShortStore::rows_changed(size_t first_changed, size_t row_count) noexcept {
  row_count_ = row_count;
  is_claimed_ = false;
  if (first_changed < kLeastRowsToFit) {
    published_ = nullptr;
    codes_.reset();
    fit_from_ = kLeastRowsToFit;
  }
  if (codes_)
    codes_->rows = std::min<size_t>(codes_->rows, first_changed / kPanelRows * kPanelRows);
  has_work_ =
      codes_ ? codes_->rows + kPanelRows <= row_count : is_possible_ && row_count >= fit_from_;
}

}  // namespace truenear::cpu
