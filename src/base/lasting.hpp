#pragma once

namespace truenear::core {

// A global that is made before any code runs and is never destroyed, so that the constructors and
// destructors of a program's own globals, and threads that outlive main(), can use it.
template <class T>
union Lasting {
  constexpr Lasting() : value() {}
  ~Lasting() {}
  T value;
};

}  // namespace truenear::core
