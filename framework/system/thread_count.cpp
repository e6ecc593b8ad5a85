#include "framework/system/thread_count.hpp"

#include <charconv>
#include <cstdlib>
#include <optional>

#include "ops/core/errors.hpp"
#include "ops/core/kokkos_versions.hpp"
#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace strew::detail {
namespace {

/// The number after the '=' of a flag or variable.
int64_t count_in(const std::string& setting) {
  const char* const last = setting.data() + setting.size();
  int64_t count = 0;
  const auto [end, error] = std::from_chars(setting.data() + (setting.find('=') + 1), last, count);
  if (error != std::errc{} || end != last || count < 1)
    reject(setting, ": it takes a whole number, and at least one thread");
  return count;
}

/// Takes the flags that set the number of threads out of the arguments, and returns the last.
std::optional<int64_t> take_thread_flags(std::vector<std::string>& arguments) {
  std::optional<int64_t> count;
  std::erase_if(arguments, [&](const std::string& argument) {
    const std::string name = argument.substr(0, argument.find('='));
    if (name != "--kokkos-num-threads" && name != "--kokkos-threads") return false;
    count = count_in(argument);
    return true;
  });
  return count;
}

}  // namespace

std::vector<std::string> with_possible_thread_count(std::vector<std::string> arguments,
                                                    [[maybe_unused]] std::ostream& warnings) {
  std::optional<int64_t> count = take_thread_flags(arguments);
  if (const char* const variable = std::getenv("KOKKOS_NUM_THREADS"); variable != nullptr && !count)
    count = count_in(text("KOKKOS_NUM_THREADS=", variable));
  unsetenv("KOKKOS_NUM_THREADS");
#ifdef KOKKOS_ENABLE_OPENMP
  constexpr int kokkos_most_threads = 512;  // the length of an array, which Kokkos does not check
  omp_set_dynamic(0);
  const int granted = omp_get_max_active_levels() > 0 ? omp_get_thread_limit() : 1;
  const int most = std::min(granted, kokkos_most_threads);
  if (const int64_t asked = count.value_or(omp_get_max_threads()); asked > most) {
    warnings << "warning: running on " << most << " of " << asked << " threads, which is "
             << (granted < kokkos_most_threads ? "OpenMP's limit here"
                                               : "the most that Kokkos takes")
             << std::endl;
    count = most;
  }
  if (count) omp_set_num_threads(static_cast<int>(*count));
#endif
  if (count) arguments.push_back(text(threads_flag, '=', *count));
  return arguments;
}

}  // namespace strew::detail
