#pragma once

#include <atomic>
#include <memory>

#include "base/pages.hpp"
#include "cpu/short/basis.hpp"

namespace truenear::cpu {

// A segment's short codes. They cost as much as some hundreds of queries, so searches make them as
// they go, never spending more than they have themselves cost: adding rows, opening a file and a
// few queries pay nothing, and answers are the same with or without them.
class ShortStore {
 public:
  struct Codes {
    Codes(Basis fitted, size_t capacity);

    [[nodiscard]] Panels panels() const { return {bytes.as<std::byte>(), basis.size()}; }

    Basis basis;
    double loss_ratio = 1;
    core::Pages bytes;
    std::atomic<size_t> rows{0};  // that have them so far; whole panels
  };

  ShortStore(const Session& session, size_t capacity)
      : session_(session), capacity_(capacity), is_possible_(most_axes(session.coder.dim) != 0) {}

  // Null until there is a basis. It lasts until the next append.
  [[nodiscard]] const Codes* codes() const { return published_.load(std::memory_order_acquire); }

  // From any scanning thread, after `work` byte multiplications. Fitting cannot be cut into slices,
  // so it waits for a caller that can bear so much at once; returns whether it happened.
  bool earn(uint64_t work, const Panels& full, uint64_t bearable) const;

  // While no scan runs: the rows from `first_changed` on are new, and there are now `row_count`.
  void rows_changed(size_t first_changed, size_t row_count) noexcept;

 private:
  void fit(const Panels& full) const;
  void extend(const Panels& full) const;

  const Session& session_;
  size_t capacity_;
  bool is_possible_;
  size_t row_count_ = 0;
  mutable std::atomic<const Codes*> published_{nullptr};
  mutable std::atomic<bool> has_work_{false};
  mutable std::atomic<int64_t> credit_{0};
  // Whoever sets it owns what follows. Nobody waits for it, so a fork cannot leave a thread stuck.
  mutable std::atomic<bool> is_claimed_{false};
  mutable std::unique_ptr<Codes> codes_;
  mutable size_t fit_from_ = kLeastRowsToFit;  // rows; after a refusal, twice as many as then
};

}  // namespace truenear::cpu
