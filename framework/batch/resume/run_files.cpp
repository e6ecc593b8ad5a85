#include "framework/batch/resume/run_files.hpp"

#include <numeric>

#include "framework/io/files/replace.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* work_name = "results";

bool is_work_file(const fs::path& path) {
  return path.extension() == ".tmp" && path.stem().stem() == work_name;
}

}  // namespace

RunFiles::WorkFile::WorkFile(Ranks& ranks, const OutputPaths& paths)
    : path(ranks.run_on_root([&] { return temporary_beside(paths.resume / work_name).string(); })),
      file(ranks, path, paths.output) {}

RunFiles::RunFiles(const Runtime& runtime, Ranks& ranks, OutputPaths paths, bool discards_earlier)
    : runtime_(runtime), ranks_(ranks), paths_(std::move(paths)) {
  const auto open_journal = [&] {
    const JournalFile& journal = journal_.emplace(paths_.resume, paths_.output);
    if (discards_earlier) {
      journal.clear();
      remove_file(paths_.partial);
    }
    return journal.lines();
  };
  finished_ = parse_journal(ranks_.run_on_root(open_journal), paths_.resume);
  remove_unrecorded();
  try {
    output_.emplace(ranks_, paths_);
  } catch (const ResourceError&) {
    leave();
    throw;
  }
}

RunFiles::~RunFiles() { leave(); }

void RunFiles::leave() {
  output_.reset();
  resume_only_.reset();
  remove_unrecorded();
  if (journal_ && finished_.empty()) journal_->remove();
}

std::optional<RawResult> RunFiles::locate(RawResult result) const {
  for (const fs::path& file : {result.file, paths_.partial, paths_.output}) {
    result.file = file;
    const auto mine = checksum_in_file(result, rows_for(ranks_, Sharding::even, result.shape));
    std::uint64_t sum = 0;
    bool is_whole = true;
    for (const auto& part : ranks_.allgather(mine)) {
      is_whole = is_whole && part;
      sum += part.value_or(0);
    }
    if (is_whole && sum == result.checksum) return result;
  }
  return std::nullopt;
}

RawResult RunFiles::write(WorkFile& work, const std::string& name, const ShardedTensor& result) {
  const Shape& shape = result.whole.shape();
  RawResult stored = work.file.write(runtime_, name, shape, result.part,
                                     rows_for(ranks_, result.sharding, shape).first);
  const auto sums = ranks_.allgather(stored.checksum);
  stored.checksum = std::accumulate(sums.begin(), sums.end(), std::uint64_t{0});
  return stored;
}

RawResult RunFiles::save(const std::string& name, const ShardedTensor& result) {
  RawResult stored;
  write_or_abandon([&] { stored = write(output_.value(), name, result); });
  has_saved_ = true;
  return stored;
}

RawResult RunFiles::save_for_resume(const std::string& name, const ShardedTensor& result) {
  if (!resume_only_) resume_only_.emplace(ranks_, paths_);
  return write(*resume_only_, name, result);
}

void RunFiles::record(const FinishedStep& step) {
  write_or_abandon([&] {
    if (journal_) journal_->add(journal_line(step));
  });
  const FinishedStep replaced = std::exchange(finished_[step.report.name], step);
  // `release_space` frees only whole disk blocks, so the old work files are deleted or truncated
  // once a series of steps that replace earlier results has ended.
  if (std::exchange(has_replaced_, !replaced.results.empty()) && !has_replaced_)
    remove_unrecorded();
  for (const auto& [name, earlier] : replaced.results) {
    const auto now = step.results.find(name);
    const bool is_kept = now != step.results.end() && now->second.file == earlier.file;
    if (journal_ && !is_kept && is_work_file(earlier.file)) release_space(earlier);
  }
}

fs::path RunFiles::publish(bool is_whole, const Attributes& attributes) {
  if (resume_only_) resume_only_->file.close();
  if (!output_ || !(is_whole || has_saved_)) return {};
  const fs::path& path = is_whole ? paths_.output : paths_.partial;
  remove_unrecorded();
  write_or_abandon([&] {
    output_->file.close(attributes);
    if (!journal_) return;
    move_into_place(output_->path, path);
    std::error_code ignored;
    if (is_whole) fs::remove(paths_.partial, ignored);
  });
  if (is_whole) finished_.clear();
  return path;
}

void RunFiles::write_or_abandon(const std::function<void()>& work) {
  try {
    ranks_.collectively(work);
  } catch (const std::exception&) {
    output_.reset();
    remove_unrecorded();
    throw;
  }
}

/// Deletes the work files that hold no finished step, and truncates the others after their last.
void RunFiles::remove_unrecorded() const {
  if (!journal_) return;
  std::map<fs::path, std::uintmax_t> ends;
  for (const auto& step : finished_) {
    for (const auto& [name, result] : step.second.results) {
      std::uintmax_t& end = ends[result.file];
      end = std::max(end, static_cast<std::uintmax_t>(result.offset + result.bytes()));
    }
  }
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(paths_.resume, ignored)) {
    const bool is_open = (output_ && output_->path == entry.path()) ||
                         (resume_only_ && resume_only_->path == entry.path());
    if (is_open || !is_work_file(entry.path())) continue;
    const std::uintmax_t end = ends[entry.path()];
    if (end == 0) {
      fs::remove(entry.path(), ignored);
    } else if (entry.file_size(ignored) > end) {
      fs::resize_file(entry.path(), end, ignored);
    }
  }
}

}  // namespace strew::detail
