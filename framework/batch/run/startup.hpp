#pragma once

// How each of strew's programs starts and ends.

#include <functional>
#include <iosfwd>

#include "framework/batch/report/report.hpp"
#include "framework/core/runtime.hpp"

namespace strew::detail {

/// Kokkos, and a context on it. A bad flag is a DeckError.
class Backend {
 public:
  /// Ranks on one node may have the same processors, and must not all bind to the first.
  explicit Backend(const std::vector<std::string>& kokkos_flags, bool is_alone = true);

  Context& context() { return context_; }

 private:
  bool user_places_threads_;
  KokkosScope scope_;
  Context context_;
};

/// Prints the one line of an error.
ExitCode print_error(std::string_view program, const std::exception& error, std::ostream& errors);

/// The body of `main`: whatever the work throws becomes a line and an exit code.
int guarded_main(std::string_view program, const std::function<ExitCode()>& work);

}  // namespace strew::detail
