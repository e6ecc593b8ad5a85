#include "framework/batch/run/explanation.hpp"

#include "framework/batch/operators/timing.hpp"
#include "framework/batch/step/sequence.hpp"
#include "framework/program/report/origin.hpp"
#include "ops/core/text.hpp"
#include "ops/policy/geometry.hpp"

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

ExitCode explain_deck(Context& context, const Deck& deck, std::ostream& log) {
  Runtime& runtime = Runtime::of(context);
  std::vector<Launch> launches;
  runtime.launches = &launches;
  log << "device: " << description_of(runtime.device) << '\n';
  std::string lines;  // of a step or, for a loop, of its first iteration
  const auto listen = [&](const Step& /*step*/, const Prepared& prepared) {
    launches.clear();
    const double seconds = time_once(context, prepared);
    for (const Launch& launch : launches) lines += line_for(launch);
    return seconds;
  };
  const ExitCode code = measure_deck(context, deck, listen, [&](const StepReport& step) {
    if (step.status != Status::ok) lines.clear();
    log << (step.status == Status::ok ? decision_line(step) : summary_line(step)) << '\n';
    log << std::exchange(lines, "") << std::flush;
  });
  runtime.launches = nullptr;
  return code;
}

}  // namespace strew::detail
