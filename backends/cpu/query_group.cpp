#include "cpu/query_group.hpp"

#include <algorithm>

#include "cpu/short/encoder.hpp"

namespace truenear::cpu {

QueryGroup::QueryGroup(const Session& session, const float* queries, size_t count)
    : session_(session),
      queries_(queries),
      encoder_(session.coder.dim, session.coder.metric, session.coder.isa),
      places_(count) {
  for (uint32_t query = 0; query < count; ++query) places_[query].query = query;
  full_.reshape(count, session.coder.dim);
}

void QueryGroup::encode_for(const Segment& segment, const ShortStore::Codes* short_codes) {
  std::optional<ShortEncoder> shortener;
  if (short_codes != nullptr) {
    shortener.emplace(session_, short_codes->basis, short_codes->loss_ratio);
    short_.reshape(size(), short_codes->basis.size());
  }
  for (size_t place = 0; place < size(); ++place) {
    const float* query = queries_ + query_at(place) * session_.coder.dim;
    full_.complete(place, encoder_.encode_query(query, segment.frame(),
                                                session_.kernel.query_limits, full_.codes(place)));
    if (shortener) shortener->stage_query(encoder_.centred(), full_.terms(place));
  }
  if (shortener) shortener->project_queries();
  short_count_ = 0;
  for (size_t place = 0; place < size(); ++place) {
    const auto terms =
        shortener ? shortener->encode_query(place, short_.codes(place)) : std::nullopt;
    places_[place].has_short_codes = terms.has_value();
    if (terms) short_.complete(place, *terms);
  }
  wake();
}

void QueryGroup::swap(size_t one, size_t other) {
  if (one == other) return;
  std::swap(places_[one], places_[other]);
  full_.swap(one, other);
  short_.swap(one, other);
}

void QueryGroup::rest(size_t place) {
  constexpr uint32_t kMostDoublings = 6;
  Place& failed = places_[place];
  failed.turns_to_rest = (1U << std::min(failed.failures++, kMostDoublings)) - 1;
  swap(place, --short_count_);
}

void QueryGroup::wake() {
  for (size_t place = short_count_; place < size(); ++place) {
    if (places_[place].turns_to_rest != 0) {
      --places_[place].turns_to_rest;
    } else if (places_[place].has_short_codes) {
      swap(place, short_count_++);
    }
  }
}

}  // namespace truenear::cpu
