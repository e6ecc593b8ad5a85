#include "framework/batch/command/info.hpp"

#include "framework/program/report/origin.hpp"
#include "ops/core/text.hpp"
#include "text_macros.hpp"

namespace strew::detail {
namespace {

#ifdef STREW_MPI
constexpr bool has_mpi = true;
#else
constexpr bool has_mpi = false;
#endif

template <class... Parts>
std::string line(std::string_view name, const Parts&... parts) {
  return text(name, ": ", parts..., '\n');
}

}  // namespace

std::string build_info() {
  const std::string_view thresholds = STREW_SET_THRESHOLDS;  // NOLINT(*-redundant-string-init)
  return line("version", version) + line("commit", commit) + line("backend", backend) +
         line("kokkos", STREW_KOKKOS) + line("compiler", STREW_COMPILER) +
         line("sort for teams", STREW_SORT) + line("mpi", has_mpi ? "yes" : "no") +
         line("max rank", max_rank) +
         line("thresholds", thresholds.empty() ? "default" : thresholds);
}

std::string device_info(const DeviceProfile& device) {
  std::string first = line("device", description_of(device));
  if (!device.is_gpu)
    return first + line("cache per thread", device.private_cache_bytes >> 10, " KiB");
  return first + line("second-level cache", device.shared_cache_bytes >> 20, " MiB") +
         line("largest team", device.max_team_size, " lanes") +
         line("largest league", device.max_league, " teams") +
         line("scratch per team", device.scratch_bytes >> 10, " KiB");
}

}  // namespace strew::detail
