// A user's code, for either mode, in a program or in a module. It is built without optimisation and
// with default visibility, which leaves the linker the most to merge.
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <truenear/truenear.hpp>

// Neither may draw a warning about visibility, and the function must stay exported.
struct Holder {
  truenear::Gallery gallery;
};
std::size_t users_function(const truenear::Gallery& gallery) { return gallery.size(); }

namespace {

int nearest_row(const char* backend) {
  const auto gallery = std::make_unique<truenear::Gallery>(
      2, truenear::Metric::cosine, truenear::GalleryOptions{.backend = backend});
  gallery->add({{1, 0}, {0, 1}, {1, 1}});
  const float query[] = {1, 0.9F};
  return static_cast<int>(gallery->search(query, 1)[0][0].id.integer());
}

constexpr unsigned kRacers = 64;
pthread_barrier_t start;
std::atomic<int> answered{0};
std::atomic<int> refused{0};

void* racer(void* /*unused*/) {
  pthread_barrier_wait(&start);
  try {
    if (nearest_row("cpu") == 2) ++answered;
  } catch (const truenear::LibraryError&) {
    ++refused;
  }
  return nullptr;
}

void race() {
  pthread_t threads[kRacers];
  pthread_barrier_init(&start, nullptr, kRacers);
  for (pthread_t& thread : threads) {
    if (pthread_create(&thread, nullptr, racer, nullptr) != 0) std::abort();
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  std::printf("%d answered, %d refused\n", answered.load(), refused.load());
}

// The callback calls the library in its turn, as a logger that stamps a version on its lines would.
void set_up_logging() {
  truenear::set_log_callback([](truenear::LogLevel, std::string_view) {
    std::printf("logged by %s\n", truenear::version().data());
  });
  truenear::set_log_level(truenear::LogLevel::debug);
  std::puts("logging");
}

void print_version() { std::puts(truenear::version().data()); }

}  // namespace

extern "C" void run_command(const char* text) {
  const std::string_view command = text;
  if (command == "available") {
    std::puts(truenear::available() ? "available" : "unavailable");
  } else if (command == "version") {
    print_version();
  } else if (command == "version-at-exit") {
    std::atexit(print_version);
  } else if (command == "search") {
    std::printf("row %d\n", nearest_row("cpu"));
  } else if (command.starts_with("search=")) {
    std::printf("row %d\n", nearest_row(command.substr(command.find('=') + 1).data()));
  } else if (command == "bad-input") {
    truenear::metric_from_name("no such metric");
  } else if (command == "race") {
    race();
  } else if (command == "log") {
    set_up_logging();
  } else {
    std::abort();
  }
}
