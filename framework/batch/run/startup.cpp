#include "framework/batch/run/startup.hpp"

#include <csignal>
#include <iostream>

#include "framework/core/errors.hpp"
#include "framework/system/affinity.hpp"

namespace strew::detail {
namespace {

KokkosScope start_kokkos(const std::vector<std::string>& flags) {
  try {
    return KokkosScope(flags);
  } catch (const ArgumentError& error) {
    throw DeckError(error.what());
  }
}

}  // namespace

Backend::Backend(const std::vector<std::string>& kokkos_flags, bool is_alone)
    : user_places_threads_(user_places_threads()), scope_(start_kokkos(kokkos_flags)) {
  if (is_alone && !user_places_threads_) bind_threads(Runtime::of(context_));
}

ExitCode print_error(std::string_view program, const std::exception& error, std::ostream& errors) {
  errors << program << ": " << message_for(error) << std::endl;
  return exit_code_for(error);
}

int guarded_main(std::string_view program, const std::function<ExitCode()>& work) {
  // A closed pipe or a file size limit should fail a write, not end the run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(work());
  } catch (const std::exception& error) {
    return static_cast<int>(print_error(program, error, std::cerr));
  }
}

}  // namespace strew::detail
