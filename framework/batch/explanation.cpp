#include "framework/batch/explanation.hpp"

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

std::string line_for(const Launch& launch) {
  const std::string start = text("  ", launch.label, ": ");
  if (!launch.geometry) return text(start, launch.work, '\n');
  const Geometry& geometry = *launch.geometry;
  return text(
      start, "league ", geometry.league, ", team size ", geometry.team_size, ", ",
      geometry.per_lane, " per lane",
      geometry.scratch_bytes > 0 ? text(", scratch ", geometry.scratch_bytes, " bytes") : "",
      geometry.league < geometry.tiles() ? text(", looping over ", geometry.tiles(), " tiles") : "",
      "; ", geometry.items, " x ", launch.work, '\n');
}

}  // namespace

std::string description_of(const DeviceProfile& device) {
  if (!device.is_gpu)
    return text(device.name, ", ", device.threads, device.threads == 1 ? " thread" : " threads");
  return text(device.name, ", ", device.multiprocessors, " multiprocessors, warps of ",
              device.warp);
}

std::string explanation(const StepReport& step, const std::vector<Launch>& launches) {
  if (step.status != Status::ok) return summary_line(step) + '\n';
  std::string lines = decision_line(step) + '\n';
  for (const Launch& launch : launches) lines += line_for(launch);
  return lines;
}

}  // namespace strew::detail
