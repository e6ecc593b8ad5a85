#include "framework/app/earlier_run.hpp"

#include <fstream>

#include "framework/io/replace.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

EarlierRun::EarlierRun(const RunSettings& settings, OutputPaths paths, std::vector<fs::path> inputs,
                       RunIdentity identity)
    : settings_(settings),
      paths_(std::move(paths)),
      files_(settings.output),
      inputs_(std::move(inputs)),
      identity_(std::move(identity)),
      lock_(paths_.resume, paths_.output) {}

EarlierRun::~EarlierRun() {
  if (lock_.lines().empty()) lock_.remove();
}

/// Without its marks, a run counts as unfinished and unknown, which loses nothing.
std::optional<RunMark> EarlierRun::read_mark(const fs::path& path) {
  try {
    return RunMark::parse(text(std::ifstream(path).rdbuf()));
  } catch (const DataError&) {
    return std::nullopt;
  }
}

std::optional<RunMark> EarlierRun::same_finished_run() const {
  auto end = read_mark(files_.end_mark());
  if (!end) return std::nullopt;
  if (const std::string found = identity_.differences_from(end->identity); !found.empty()) {
    throw DeckError(text("cannot resume the run that has written ", paths_.output.string(), ": ",
                         found, "; to start afresh, give --overwrite in place of --resume"));
  }
  std::error_code ignored;
  const bool is_same = identity_.differences_from(end->identity, true).empty() &&
                       file_size(paths_.output, ignored) == end->output_bytes;
  return is_same ? end : std::nullopt;
}

void EarlierRun::check_removable(const fs::path& path) const {
  if (is_among(path, inputs_))
    throw DeckError(
        text("cannot remove ", path.string(), ", of an earlier run: this one reads it"));
  if (!settings_.overwrites && is_write_protected(path)) refuse_to_lose(path, "is write-protected");
}

void EarlierRun::protect(bool has_checkpoint_to_resume) const {
  if (!settings_.overwrites) {
    if (!has_checkpoint_to_resume) files_.protect_checkpoint();
    check_replaceable(paths_);
    check_removable(files_.checkpoint());
    check_replaceable(files_.xdmf(), FileKind::xdmf);
    // A history that a spreadsheet has mangled is set aside on resuming.
    if (!has_checkpoint_to_resume) check_replaceable(files_.history(), FileKind::history);
    if (is_write_protected(files_.history())) check_removable(files_.history());
  }
  if (has_checkpoint_to_resume) return;
  // A run that was killed before its first checkpoint writes the same files again.
  const auto start = settings_.resumes ? read_mark(files_.start_mark()) : std::nullopt;
  const bool may_discard =
      settings_.overwrites || (start && identity_.differences_from(start->identity).empty());
  for (const fs::path& file : files_.series()) {
    if (!may_discard) {
      refuse_to_lose(file, file == files_.history() ? "is the history of an earlier run"
                                                    : "is a snapshot of an earlier run");
    }
    check_removable(file);
  }
  // A larger number is more likely a job's, and is checked only if the series gets that far.
  constexpr std::size_t likely_snapshots = 10'000;
  for (const auto& [number, file] : files_.named_as_snapshots()) {
    if (number < likely_snapshots && !settings_.overwrites)
      check_replaceable(file, FileKind::snapshot);
  }
}

void EarlierRun::make_way() {
  if (std::exchange(has_made_way_, true)) return;
  files_.remove(inputs_);
  files_.remove_temporaries(lock_.is_locked());
  if (settings_.overwrites) {
    lock_.clear();
    for (const fs::path& file : {paths_.output, paths_.partial}) remove_file(file);
  }
  replace_with_text(files_.start_mark(), RunMark{identity_}.json());
}

void EarlierRun::go_on_from(std::size_t snapshots, bool has_history) {
  std::vector<fs::path> later = files_.series(snapshots, !has_history);
  for (const fs::path& file : later) check_removable(file);
  has_made_way_ = true;
  remove_file(files_.end_mark());
  for (const fs::path& file : later) remove_file(file);
  files_.remove_temporaries(lock_.is_locked());
}

fs::path EarlierRun::target(const fs::path& path, FileKind kind) const {
  fs::path checked = checked_replace_target(path, inputs_);
  if (!settings_.overwrites && kind != FileKind::history) check_replaceable(checked, kind);
  return checked;
}

void EarlierRun::note_checkpoint() const { remove_file(files_.start_mark()); }

void EarlierRun::note_end(ExitCode code, ExitCode code_of_checks) const {
  std::error_code ignored;
  replace_with_text(
      files_.end_mark(),
      RunMark{identity_, code, code_of_checks, file_size(paths_.output, ignored)}.json());
  remove_file(files_.start_mark());
}

}  // namespace strew::detail
