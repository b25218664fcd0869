#ifndef TRUENEAR_TESTS_SUPPORT_CHILD_PROCESS_HPP
#define TRUENEAR_TESTS_SUPPORT_CHILD_PROCESS_HPP

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <exception>

namespace truenear::test {

// Runs the body in a forked child, and succeeds if no expectation in it failed.
template <typename Body>
testing::AssertionResult passes_in_child(const Body& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) return testing::AssertionFailure() << "fork failed";
  if (child == 0) {
    alarm(120);  // turns a hang into a failure
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the child ended with wait status " << status;
}

}  // namespace truenear::test

#endif
