// What is logged, and where to.
#include <cstdio>

#include "registry/fixture.hpp"

namespace truenear::test {
namespace {

class Logging : public Plugins {
 protected:
  using Lines = std::vector<std::pair<LogLevel, std::string>>;

  ~Logging() override {
    set_log_callback(nullptr);
    set_log_level(level_before_);
  }

  // The way in that every back end has.
  [[nodiscard]] const tn_host& host() const {
    const puppet& strings = install("talker");
    open("talker");
    return *strings.host;
  }

  void record() {
    set_log_callback(
        [this](LogLevel level, std::string_view text) { lines.emplace_back(level, text); });
  }

  Lines lines;

 private:
  LogLevel level_before_ = log_level();
};

TEST_F(Logging, LevelLetsThroughItselfAndWhatIsGraver) {
  const auto log = host().log;
  record();
  Lines wanted;
  for (tn_log_level limit = TN_LOG_OFF; limit <= TN_LOG_DEBUG; ++limit) {
    const auto named = static_cast<LogLevel>(limit);
    set_log_level(named);
    EXPECT_EQ(log_level(), named);
    if (named != LogLevel::off) wanted.emplace_back(named, "100%s");
    lines.clear();
    for (tn_log_level level = TN_LOG_ERROR; level <= TN_LOG_DEBUG; ++level) log(level, "100%s");
    EXPECT_EQ(lines, wanted);
  }
  for (const int bad : {-1, 5}) {
    EXPECT_TRUE(refuses([&] { set_log_level(static_cast<LogLevel>(bad)); }));
  }
  EXPECT_EQ(log_level(), LogLevel::debug);
}

TEST_F(Logging, CallbackTakesThePlaceOfStandardError) {
  const auto log = host().log;
  set_log_level(LogLevel::warn);
  testing::internal::CaptureStderr();
  record();
  log(TN_LOG_WARN, "first");
  set_log_callback(nullptr);
  log(TN_LOG_WARN, "second");
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(lines, (Lines{{LogLevel::warn, "first"}}));
  EXPECT_TRUE(holds(printed, {"truenear", "second\n"}));
  EXPECT_FALSE(holds(printed, {"first"}));
}

TEST_F(Logging, CallbackMayThrowOrReplaceItself) {
  const auto log = host().log;
  set_log_level(LogLevel::warn);
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> alive = token;
  set_log_callback([&, token = std::move(token)](LogLevel, std::string_view) {
    record();
    EXPECT_FALSE(alive.expired());
    throw std::runtime_error("dropped");
  });
  log(TN_LOG_WARN, "first");
  EXPECT_TRUE(alive.expired());
  log(TN_LOG_WARN, "second");
  EXPECT_EQ(lines, (Lines{{LogLevel::warn, "second"}}));
}

TEST_F(Logging, TellsWhyAPluginWasSkipped) {
  install("lonely").fault = PUPPET_NO_VENDOR_LIBRARY;
  set_log_level(LogLevel::info);
  record();
  ASSERT_FALSE(listed("lonely").available);
  EXPECT_TRUE(holds(testing::PrintToString(lines), {"lonely", "libstrings.so.1 is missing"}));
}

// The variable is read once, so each value needs a new process, which this style starts.
TEST(LogLevelDeathTest, StartsAtTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [text, level] :
       std::vector<std::pair<const char*, int>>{{nullptr, TN_LOG_WARN},
                                                {"off", TN_LOG_OFF},
                                                {"error", TN_LOG_ERROR},
                                                {"warn", TN_LOG_WARN},
                                                {"info", TN_LOG_INFO},
                                                {"debug", TN_LOG_DEBUG},
                                                {"loud", TN_LOG_WARN}}) {
    const ScopedVariable variable("TRUENEAR_LOG", text);
    EXPECT_EXIT(std::_Exit(10 + static_cast<int>(log_level())), testing::ExitedWithCode(10 + level),
                "");
  }
}

}  // namespace
}  // namespace truenear::test
