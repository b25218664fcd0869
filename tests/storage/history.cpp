#include "history.hpp"

#include <array>
#include <utility>

#include "support/data.hpp"

namespace truenear::test {
namespace {

using Change = std::function<void(Gallery&)>;

class HistoryMaker {
 public:
  explicit HistoryMaker(std::uint64_t seed)
      : random_(seed),
        strings_(seed % 2 == 1),
        shares_(seed % 3 == 2),
        has_metadata_(seed % 4 != 3) {
    push("create", Step::Kind::kCreate);
    push("first add", add(6));
    if (shares_) push("share", Step::Kind::kReopen);
  }

  void add_round() {
    const std::array<std::function<void()>, 15> makers{
        [&] { push("set the threshold", set_threshold()); },
        [&] { push("add one row", add(1)); },
        [&] { push("add one more row", add(1)); },
        [&] { push("add across segments", add(17 + random_.below(8))); },
        [&] { push("upsert", upsert()); },
        [&] { push("remove", remove()); },
        [&] { push("relabel", relabel()); },
        [&] { push("update metadata", update_metadata()); },
        [&] { push("transaction", transaction(true)); },
        [&] { push("transaction rolled back", transaction(false)); },
        [&] { push("compact", Step::Kind::kCompact); },
        [&] { push("optimize", Step::Kind::kOptimize); },
        [&] { push("save", Step::Kind::kSave); },
        [&] { push("save again", Step::Kind::kSave); },
        [&] { push("close and reopen", Step::Kind::kReopen); }};
    for (const std::size_t index : random_.permutation(makers.size())) makers[index]();
  }

  std::vector<Step> take_steps() { return std::move(steps_); }

 private:
  void push(const char* name, Step::Kind kind, Change change = nullptr) {
    const Files before = files_;
    if (change) change(model_);
    files_.gallery = State(model_);
    if (kind == Step::Kind::kSave) files_.copy = files_.gallery;
    steps_.push_back({"step " + std::to_string(steps_.size()) + ", " + name, kind,
                      std::move(change), before, files_, shares_});
  }
  void push(const char* name, Change change) { push(name, Step::Kind::kChange, std::move(change)); }

  [[nodiscard]] Key key(std::size_t number) const {
    return strings_ ? Key("key " + std::to_string(number)) : Key(number);
  }

  Keys labels(std::size_t count) {
    std::vector<Key> list(count);
    for (Key& label : list) label = random_.below(4) == 0 ? Key() : key(random_.below(5));
    return list;
  }

  // Every fourth seed has none.
  Value metadata(std::size_t count) {
    std::vector<Value> rows(count, Value::object({}));
    for (Value& row : rows) {
      const auto letter = static_cast<char>('a' + random_.below(26));
      if (has_metadata_ && random_.below(4) != 0)
        row = {{"text", std::string(random_.below(400), letter)}};
    }
    return Value::list(rows);
  }

  Keys two_present_ids() {
    const Keys ids = model_.ids();
    const std::vector<std::size_t> order = random_.permutation(ids.size());
    return {ids[order[0]], ids[order[1]]};
  }

  Change add(std::size_t count) {
    AddOptions options{.labels = labels(count), .metadata = metadata(count)};
    if (strings_) {
      std::vector<Key> ids(count);
      for (Key& id : ids) id = key(ids_used_++);
      options.ids = ids;
    }
    return [options, rows = gaussian(count, kDim, random_.next())](Gallery& gallery) {
      gallery.add(rows.view(), options);
    };
  }

  Change upsert() {
    return [ids = two_present_ids(), rows = gaussian(2, kDim, random_.next())](Gallery& gallery) {
      gallery.upsert(rows.view(), ids);
    };
  }

  Change remove() {
    return [ids = two_present_ids()](Gallery& gallery) { gallery.remove(ids); };
  }

  Change relabel() {
    return [ids = two_present_ids(), names = labels(2)](Gallery& gallery) {
      gallery.relabel(ids, names);
    };
  }

  Change update_metadata() {
    return [ids = two_present_ids(), rows = metadata(2)](Gallery& gallery) {
      gallery.update_metadata(ids, rows);
    };
  }

  Change set_threshold() {
    return [threshold = static_cast<float>(random_.below(100)) / 100](Gallery& gallery) {
      gallery.set_threshold(threshold);
    };
  }

  // In this order, each part finds the ids that it was made with.
  Change transaction(bool commits) {
    return [commits, parts = std::vector{add(18), relabel(), update_metadata(), upsert(), remove(),
                                         add(1)}](Gallery& gallery) {
      Transaction scope = gallery.transaction();
      for (const Change& part : parts) part(gallery);
      if (commits) scope.commit();
    };
  }

  Random random_;
  bool strings_;
  bool shares_;
  bool has_metadata_;
  std::size_t ids_used_ = 0;
  Gallery model_{kDim, Metric::cosine, kOnCpu};
  Files files_;
  std::vector<Step> steps_;
};

}  // namespace

State::State(const Gallery& gallery) {
  static const Table kQuery = gaussian(1, kDim, 0);
  const Rows rows = gallery.rows();
  const Result best = gallery.search(MatrixView(kQuery.values.data(), 1, rows.dim()), 3);
  const std::array<std::uint64_t, 2> counts{rows.size(), gallery.next_id()};
  const float threshold = gallery.threshold().value_or(-1);
  append(&threshold, sizeof(threshold));
  append(counts.data(), sizeof(counts));
  for (const Keys& keys : {rows.ids(), rows.labels(), best.ids()}) append(keys);
  append(gallery.find({{"text", {{"$gt", "m"}}}}));
  for (const Value& row : gallery.get_metadata(rows.ids()))
    bytes_.append(row["text"].has_value() ? row["text"].string() : "-").push_back('\0');
  append(best.scores().data(), best.scores().size() * sizeof(float));
  append(rows.vectors().data(), rows.vectors().size() * sizeof(float));
}

void State::append(const void* data, std::size_t size) {
  if (size != 0) bytes_.append(static_cast<const char*>(data), size);
}

void State::append(const Keys& keys) {
  for (const Key& key : keys) {
    if (key.is_integer()) bytes_ += std::to_string(key.integer());
    if (key.is_string()) bytes_.append("'").append(key.string());
    bytes_ += '\0';
  }
}

void Step::perform(std::optional<Gallery>& gallery) const {
  switch (kind) {
    case Kind::kCreate:
      gallery = create(kPath, kDim, Metric::cosine, kOnCpu);
      return;
    case Kind::kChange:
      return change(gallery.value());
    case Kind::kCompact:
      return gallery.value().compact();
    case Kind::kOptimize:
      return gallery.value().optimize();
    case Kind::kSave:
      return gallery.value().save(kCopyPath);
    case Kind::kReopen:
      gallery.reset();
      gallery = shares ? share(kPath, 0, {}, {}, kOnCpu) : open(kPath, OpenMode::write, kOnCpu);
      return;
  }
}

Files files_in(const Image& image) {
  const SimulatedDisk disk(image);
  const auto state_of = [&](const char* path) -> std::optional<State> {
    if (!image.contains(path)) return std::nullopt;
    verify(path);
    return State(open(path, OpenMode::read, kOnCpu));
  };
  return {state_of(kPath), state_of(kCopyPath)};
}

testing::AssertionResult holds_either(const Image& image, const Files& one, const Files& other) {
  try {
    const Files found = files_in(image);
    if (found == one || found == other) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the files are sound, but hold another state";
  } catch (const Error& error) {
    return testing::AssertionFailure() << error.what();
  }
}

std::vector<Step> make_history(std::uint64_t seed, std::size_t rounds) {
  HistoryMaker maker(seed);
  for (std::size_t round = 0; round < rounds; ++round) maker.add_round();
  return maker.take_steps();
}

}  // namespace truenear::test
