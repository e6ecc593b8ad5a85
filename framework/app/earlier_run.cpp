#include "framework/app/earlier_run.hpp"

#include <algorithm>
#include <fstream>

#include "framework/io/dataset/listing.hpp"
#include "framework/io/files/replace.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

EarlierRun::EarlierRun(const RunSettings& settings, OutputPaths paths, std::vector<fs::path> inputs,
                       RunIdentity identity)
    : settings_(settings),
      paths_(std::move(paths)),
      files_(settings.output),
      inputs_(std::move(inputs)),
      identity_(std::move(identity)),
      lock_(paths_.resume, paths_.output),
      final_checkpoint_(temporary_beside(files_.checkpoint())) {}

EarlierRun::~EarlierRun() {
  std::error_code ignored;
  fs::remove(final_checkpoint_, ignored);
  if (lock_.lines().empty()) lock_.remove();
}

/// A missing or damaged marker file makes the run count as unfinished, which is the safe choice.
std::optional<RunMark> EarlierRun::read_mark(const fs::path& path) {
  try {
    return RunMark::parse(text(std::ifstream(path).rdbuf()));
  } catch (const DataError&) {
    return std::nullopt;
  }
}

std::optional<RunMark> EarlierRun::end(const std::string& parameters) const {
  if (auto mark = read_mark(files_.end_mark())) {
    const std::string found = identity_.differences_from(mark->run.identity);
    if (found.empty()) return mark;
    throw DeckError(text("cannot resume the run that has written ", paths_.output.string(), ": ",
                         found, "; to start afresh, give --overwrite in place of --resume"));
  }
  // No marker file: it was deleted, or an older release wrote none. Judge by the output itself.
  std::error_code ignored;
  const auto is_newer = [&](const fs::path& input) {
    return last_write_time(input, ignored) > last_write_time(paths_.output, ignored);
  };
  if (exists(files_.checkpoint(), ignored) || exists(files_.start_mark(), ignored) ||
      !is_of_kind(paths_.output, FileKind::output) ||
      std::any_of(inputs_.begin(), inputs_.end(), is_newer)) {
    return std::nullopt;
  }
  const bool is_same = root_attribute(paths_.output, "program") == identity_.program &&
                       root_attribute(paths_.output, "parameters") == parameters;
  return is_same ? std::optional(RunMark{{identity_}}) : std::nullopt;
}

void EarlierRun::check_removable(const fs::path& path) const {
  if (is_among(path, inputs_))
    throw DeckError(
        text("cannot remove ", path.string(), ", of an earlier run: this one reads it"));
  if (!settings_.overwrites && is_write_protected(path)) refuse_to_lose(path, "is write-protected");
}

void EarlierRun::protect(bool goes_on, bool draws) {
  goes_on_ = goes_on;
  if (!settings_.overwrites) {
    if (!goes_on) files_.protect_checkpoint();
    check_replaceable(paths_);
    check_removable(files_.checkpoint());
  }
  // A run that was killed before its first checkpoint writes the same files again.
  const auto start = settings_.resumes ? read_mark(files_.start_mark()) : std::nullopt;
  const bool may_discard =
      settings_.overwrites || (start && identity_.differences_from(start->run.identity).empty());
  for (const fs::path& file : goes_on ? std::vector<fs::path>{} : files_.series()) {
    if (!may_discard) {
      refuse_to_lose(file, file == files_.history() ? "is the history of an earlier run"
                                                    : "is a snapshot of an earlier run");
    }
    check_removable(file);
  }
  if (draws) protect_names_of_series();
  files_.remove_temporaries(lock_.is_locked());
}

/// Checks the names of snapshots, XDMF file and history. Unless the program calls `draws`, this
/// waits for its first snapshot or record, because it may never write any.
void EarlierRun::protect_names_of_series() {
  if (std::exchange(has_checked_names_, true) || settings_.overwrites) return;
  check_replaceable(files_.xdmf(), FileKind::xdmf);
  if (goes_on_) {  // History::rewrite renames a history that it cannot continue
    if (is_write_protected(files_.history())) check_removable(files_.history());
    return;
  }
  check_replaceable(files_.history(), FileKind::history);
  // A larger number is more likely a job ID, so it is checked only when that snapshot is written.
  constexpr std::size_t likely_snapshots = 10'000;
  for (const auto& [number, file] : files_.named_as_snapshots()) {
    if (number < likely_snapshots) check_replaceable(file, FileKind::snapshot);
  }
}

void EarlierRun::remove_outdated_files() {
  std::error_code ignored;
  if (!goes_on_ && (settings_.overwrites || exists(files_.end_mark(), ignored)))
    remove_earlier_files();
}

void EarlierRun::remove_earlier_files() {
  if (std::exchange(has_removed_files_, true)) return;
  files_.remove(inputs_, settings_.overwrites);
  if (settings_.overwrites) {
    lock_.clear();
    for (const fs::path& file : {paths_.output, paths_.partial}) remove_file(file);
  }
  replace_with_text(files_.start_mark(), RunMark{{identity_}}.json());
}

void EarlierRun::go_on_from(std::size_t snapshots, bool has_history) {
  std::vector<fs::path> later = files_.series(snapshots, !has_history);
  for (const fs::path& file : later) check_removable(file);
  if (snapshots > 0 || has_history) protect_names_of_series();
  has_removed_files_ = true;
  remove_file(files_.end_mark());
  for (const fs::path& file : later) remove_file(file);
}

fs::path EarlierRun::target(const fs::path& path, FileKind kind) {
  fs::path checked = checked_replace_target(path, inputs_);
  protect_names_of_series();
  if (!settings_.overwrites && kind == FileKind::snapshot) check_replaceable(checked, kind);
  remove_earlier_files();
  return checked;
}

void EarlierRun::note_checkpoint() const { remove_file(files_.start_mark()); }
void EarlierRun::drop_final_checkpoint() const { remove_file(final_checkpoint_); }

fs::path EarlierRun::place_for_final_checkpoint(std::vector<Snapshot> snapshots) {
  final_snapshots_ = std::move(snapshots);
  return final_checkpoint_;
}

void EarlierRun::note_end(RunMark end) {
  end.run.identity = identity_;
  replace_with_text(files_.end_mark(), end.json());
  remove_file(files_.start_mark());
  // The final checkpoint is stale if a later snapshot of the same time replaced one that it lists.
  const std::vector<Snapshot>& all = end.run.snapshots;
  const bool lists_current_snapshots =
      std::mismatch(final_snapshots_.begin(), final_snapshots_.end(), all.begin(), all.end())
          .first == final_snapshots_.end();
  if (std::error_code ignored; lists_current_snapshots && exists(final_checkpoint_, ignored))
    move_into_place(final_checkpoint_, files_.checkpoint());
}

}  // namespace strew::detail
