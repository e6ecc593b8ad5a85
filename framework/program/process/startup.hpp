#pragma once

// How each of strew's programs starts and ends.

#include <functional>
#include <iosfwd>

#include "framework/program/report/report.hpp"
#include "ops/core/runtime.hpp"

namespace strew::detail {

/// Initialises Kokkos and holds a context. A bad Kokkos flag throws DeckError.
class Backend {
 public:
  /// Calls `spread_threads` only if `is_alone`, because ranks on one node may share their cores.
  explicit Backend(const std::vector<std::string>& kokkos_flags, bool is_alone = true);

  Context& context() { return context_; }

 private:
  KokkosScope scope_;
  Context context_;
};

/// Prints an error as one line, and returns its exit code.
ExitCode print_error(std::string_view program, const std::exception& error, std::ostream& errors);

/// The body of `main`: whatever the work throws becomes a line and an exit code.
int guarded_main(std::string_view program, const std::function<ExitCode()>& work);

}  // namespace strew::detail
