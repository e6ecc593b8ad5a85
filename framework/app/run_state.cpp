#include "framework/app/run_state.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>

#include "framework/io/dataset/listing.hpp"
#include "framework/program/output/golden.hpp"
#include "framework/program/report/origin.hpp"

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
                   std::ostream& out, CheckpointIndex index)
    : program(declared),
      settings(given),
      ranks(group),
      log(out),
      parameters(program.parameters.as_file()),
      progress(ranks.is_first()) {
  open_files(std::move(index));
  if (has_finished) return;
  backend.emplace(settings.kokkos, ranks.size() == 1);
  progress.start("working");
}

void RunState::open_files(CheckpointIndex index) {
  std::vector<std::filesystem::path> inputs{settings.golden};
  for (const auto& input : program.parameters.inputs()) {
    for (auto& file : backing_files(input.second)) inputs.push_back(std::move(file));
  }
  auto all_read = inputs;
  all_read.emplace_back(settings.parameter_file);
  const OutputPaths paths =
      checked_output_paths({settings.output, settings.report, settings.junit}, all_read);
  if (!settings.golden.empty()) datasets_below({settings.golden, "/"});
  if (settings.output.empty()) {
    if (ranks.is_first() && !settings.overwrites) check_replaceable(paths);
    ranks.check_for_failures();
    log << "nothing will be saved, and a stop cannot be resumed: there is no --output" << std::endl;
    return;
  }
  const ApplicationFiles files(settings.output);
  results.emplace(ranks, settings.output, paths, inputs, program.mesh, earlier);
  checkpoints.emplace(ranks, files.checkpoint(), identity_of(ranks, program), std::move(index));
  const std::string mark = ranks.run_on_root([&] {
    earlier.emplace(settings, paths, inputs, checkpoints->identity());
    const auto found = settings.resumes ? earlier->end(parameters) : std::nullopt;
    return found ? found->json() : "";
  });
  const auto end = mark.empty() ? std::nullopt : std::optional(RunMark::parse(mark));
  if (end && checkpoints->identity().differences_from(end->run.identity, true).empty()) {
    has_finished = end;
    return;
  }
  if (settings.resumes && checkpoints->exists()) {
    pending = checkpoints->read_record();
  } else if (end) {
    pending = end->run;  // the first loop that has become longer starts again
  }
  if (earlier) {
    earlier->protect(pending.has_value(), program.mesh.has_value());
    history = History(
        [this, path = files.history()] { return earlier->target(path, FileKind::history); });
  }
  ranks.check_for_failures();
  if (const auto needs = pending ? std::nullopt : results->what_drawing_needs())
    log << *needs << std::endl;
}

void RunState::say(const std::string& line) {
  progress.finish();
  log << line << std::endl;
  progress.start(is_in_loop() ? loops.back().unit : "working");
}

CheckpointRecord RunState::record_of_files() {
  CheckpointRecord record{
      .identity = {}, .loop = -1, .snapshots = results->snapshots(), .history = history.sync()};
  for (const LoopTimes& loop : loops) record.loops.push_back(loop.start);
  return record;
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

void RunState::compare_golden_as_a_whole() {
  std::set<std::string> saved;
  for (const StepReport& comparison : comparisons) saved.insert(comparison.name);
  std::set<DatasetSource> inputs;
  for (const auto& input : program.parameters.inputs()) inputs.insert(input.second);
  if (const auto mismatch = whole_file_mismatch(settings.golden, saved, !saved.empty(), inputs)) {
    comparisons.push_back(*mismatch);
    say(text("FAILED  --expect ", mismatch->name, ": ", mismatch->error));
  }
}

void RunState::finish() {
  if (pending)
    throw DeckError(checkpoints->refusal("the program has no loop that could go on from it"));
  if (!settings.golden.empty()) compare_golden_as_a_whole();
  progress.finish();
  print_times();
  if (!results) return;
  for (const std::string& line : results->publish(context(), attributes())) log << line << '\n';
  if (!history.file().empty()) log << "wrote " << history.file().string() << '\n';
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
