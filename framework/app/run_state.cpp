#include "framework/app/run_state.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>

#include "framework/batch/report/origin.hpp"
#include "framework/io/listing.hpp"

namespace strew::detail {
namespace {

double seconds_in(Progress::Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

void LoopTimes::add(std::string_view part, Clock::duration taken) {
  auto known = std::find_if(parts.begin(), parts.end(), [&](auto& p) { return p.first == part; });
  if (known == parts.end()) known = parts.emplace(known, part, Clock::duration{});
  known->second += taken;
}

RunState::RunState(const Declarations& declared, const RunSettings& given, Ranks& group,
                   std::ostream& out)
    : program(declared),
      settings(given),
      ranks(group),
      log(out),
      parameters(program.parameters.as_file()),
      progress(ranks.is_first()) {
  open_files();
  backend.emplace(settings.kokkos, ranks.size() == 1);
  progress.start("working");
}

void RunState::open_files() {
  std::vector<std::filesystem::path> inputs{settings.golden};
  for (const auto& input : program.parameters.inputs()) {
    for (auto& file : backing_files(input.second)) inputs.push_back(std::move(file));
  }
  auto all_read = inputs;
  all_read.emplace_back(settings.parameter_file);
  const OutputPaths paths =
      checked_output_paths({settings.output, settings.report, settings.junit}, all_read);
  if (!settings.golden.empty()) datasets_below({settings.golden, "/"});
  if (settings.output.empty()) return;
  results.emplace(ranks, settings.output, paths, inputs, program.mesh);
  if (ranks.is_first()) history = History([this] { return results->history_path(); });
  checkpoints.emplace(ranks, results->folder(), identity_of(ranks, program));
  if (!checkpoints->exists()) return;
  if (settings.resumes) {
    pending = checkpoints->read_record();
    return;
  }
  log << "starting afresh; --resume would go on from " << checkpoints->path().string() << std::endl;
}

void RunState::say(const std::string& line) {
  progress.finish();
  log << line << std::endl;
  progress.start(is_in_loop() ? loops.back().unit : "working");
}

Attributes RunState::attributes() {
  return with_provenance(
      {{"program", program.name}, {"flags", settings.flags}, {"parameters", parameters}},
      Runtime::of(context()).device);
}

void RunState::print_times() {
  log << text("\ntime: ", std::fixed, std::setprecision(2),
              seconds_in(Progress::Clock::now() - settings.limit.start), " s in all");
  if (loops.empty()) {
    log << '\n';
    return;
  }
  LoopTimes loop = loops.back();
  const int64_t steps = loop.next - loop.first;
  log << text(", with ", std::fixed, std::setprecision(2), seconds_in(loop.time), " s for ", steps,
              ' ', loop.unit, "s\n");
  if (steps == 0) return;
  loop.add("one " + loop.unit, loop.time);
  for (const auto& [part, time] : loop.parts) {
    log << text("  ", std::left, std::setw(22), part, std::right, std::fixed, std::setprecision(3),
                std::setw(10), seconds_in(time) * 1e3 / static_cast<double>(steps), " ms",
                std::setw(5), std::lround(100 * seconds_in(time) / seconds_in(loop.time)), "%\n");
  }
}

void RunState::finish() {
  if (!settings.golden.empty() && comparisons.empty())
    run.check(false, "--expect has something to compare", "the program saved nothing");
  progress.finish();
  print_times();
  if (!results) return;
  for (const auto& path : results->publish(context(), attributes()))
    log << "wrote " << path.string() << '\n';
  if (!history.file().empty()) log << "wrote " << history.file().string() << '\n';
  checkpoints->remove();
}

std::vector<StepReport> RunState::reports() const {
  std::vector<StepReport> all;
  for (const LoopTimes& loop : loops) {
    StepReport report{.name = loop.unit, .op = "loop", .seconds = seconds_in(loop.time)};
    report.reason = text(loop.next - loop.first, " of at most ", loop.count, ", from ", loop.first);
    report.ranks = ranks.size();
    report.is_resumed = loop.first > 0;
    all.push_back(report);
    for (const auto& [part, time] : loop.parts) {
      report.name = text(loop.unit, '/', part);
      report.seconds = seconds_in(time);
      all.push_back(report);
    }
  }
  for (const Check& check : checks) {
    StepReport& report = all.emplace_back(StepReport{.name = check.claim, .op = "check"});
    report.reason = check.evidence;
    if (!check.holds) report.differs(check.evidence);
  }
  all.insert(all.end(), comparisons.begin(), comparisons.end());
  return all;
}

}  // namespace strew::detail
