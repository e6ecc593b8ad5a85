#include "framework/batch/resume/step_archive.hpp"

#include "ops/core/text.hpp"

namespace strew::detail {

StepArchive::StepArchive(const RunContext& run_context, const Deck& deck, RunFiles& files)
    : run_context_(run_context),
      deck_(deck),
      files_(files),
      fingerprints_(fingerprints_of(*run_context.ranks, deck, files)) {}

const Resumption& StepArchive::resume() {
  run_context_.progress.start("checking the finished steps");
  resumption_ = plan_resumption(deck_, fingerprints_, files_);
  run_context_.progress.finish();
  is_resumed_ = true;
  return resumption_;
}

ShardedTensor StepArchive::load(const RawResult& stored) const {
  const Ranks& ranks = *run_context_.ranks;
  const Sharding sharding = even_sharding(ranks);
  const Tensor rows = read_block(
      stored, some_rows(Window::onto(stored.shape), rows_for(ranks, sharding, stored.shape)));
  return {meta_tensor(stored.dtype, stored.shape), sharding,
          run_context_.runtime().in_memory(rows, kernel_memory)};
}

void StepArchive::restore(const Step& step, TensorStore& store) const {
  run_context_.progress.doing("restoring");
  for (const auto& [name, stored] : resumption_.kept.at(step.name).results) {
    if (step.save || resumption_.needed.contains(name)) store.results.put(name, load(stored));
  }
}

StepReport StepArchive::keep_restored(const Step& step, TensorStore& store) {
  StepReport report = resumption_.kept.at(step.name).report;
  if (step.save) record(report, save(step, store));
  for (const std::string& name : step.results) {
    if (!resumption_.needed.contains(name)) store.results.erase(name);
  }
  report.is_resumed = true;
  return report;
}

double StepArchive::restore_loop(const Step& step, LoopPause& pause) const {
  const auto found = resumption_.stopped.find(step.name);
  if (found == resumption_.stopped.end()) return 0;
  for (const auto& [iteration, at] : found->second.stops) {
    const std::string prefix = text(pause.starts.size(), '/');
    LoopPlace& start = pause.starts.emplace_back(LoopPlace{iteration, at});
    for (const auto& [name, stored] : found->second.results) {
      if (name.starts_with(prefix)) start.results[name.substr(prefix.size())] = load(stored);
    }
  }
  return found->second.report.seconds.value_or(0);
}

FinishedStep StepArchive::save(const Step& step, const TensorStore& store) {
  FinishedStep saved;
  if (!step.save || !files_.is_writable()) return saved;
  run_context_.progress.doing("writing");
  for (const std::string& name : step.results)
    saved.results[name] = files_.save(name, store.results.at(name));
  return saved;
}

void StepArchive::record(const StepReport& report, FinishedStep stored) {
  if (!files_.is_writable()) return;
  const Fingerprint& fingerprint = fingerprints_.at(report.name);
  stored.report = report;
  stored.fingerprint = fingerprint.hash;
  stored.inputs = fingerprint.inputs;
  files_.record(stored);
}

/// If the user forgot --resume, this run must not overwrite an earlier one's progress with less.
bool StepArchive::earlier_run_got_further(const std::string& loop, int64_t iteration) const {
  const auto earlier = files_.finished().find(loop);
  return !is_resumed_ && earlier != files_.finished().end() &&
         earlier->second.fingerprint == fingerprints_.at(loop).hash &&
         (earlier->second.stops.empty() || earlier->second.stops.back().first > iteration);
}

void StepArchive::set_aside_loop(const StepReport& report, const std::vector<LoopPlace>& stops) {
  if (!files_.is_writable() || earlier_run_got_further(report.name, stops.back().iteration)) return;
  FinishedStep loop;
  for (const LoopPlace& place : stops) {
    for (const auto& [name, result] : place.results) {
      const std::string key = text(loop.stops.size(), '/', name);
      loop.results[key] = files_.save_for_resume(text(report.name, '/', key), result);
    }
    loop.stops.emplace_back(place.iteration, place.step);
  }
  record(report, loop);
}

void StepArchive::set_aside_unsaved(const std::vector<StepReport>& reports,
                                    const TensorStore& store) {
  resumption_.needed.clear();  // no further step will run
  for (std::size_t i = 0; i < reports.size() && files_.is_writable(); ++i) {
    const Step& step = deck_.steps[i];
    if (step.save || reports[i].is_resumed || reports[i].status > Status::mismatch) continue;
    FinishedStep stored;
    for (const std::string& name : step.results) {
      if (store.results.contains(name))
        stored.results[name] = files_.save_for_resume(name, store.results.at(name));
    }
    if (!stored.results.empty()) record(reports[i], stored);
  }
}

}  // namespace strew::detail
