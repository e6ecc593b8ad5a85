#include "framework/batch/resume/resumption.hpp"

#include <sys/stat.h>
#include <algorithm>
#include <array>

#include "framework/batch/resume/journal_upgrade.hpp"
#include "framework/io/files/utf8.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t hash_of(std::string_view content) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : content) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

struct Stamp {
  std::string facts;  ///< the text that goes into the fingerprint
  InputStamp summary;
};

/// The size, mtime and ctime of a dataset's files. Tools can set mtime back, but not ctime.
Stamp stamp_of(const DatasetSource& source) {
  std::string facts;
  std::array<std::string, 3> columns;
  for (const std::filesystem::path& file : backing_files(source)) {
    struct stat status {};
    stat(file.c_str(), &status);
    const auto time = [](const timespec& at) { return text(' ', at.tv_sec, '.', at.tv_nsec); };
    const std::array row{text(' ', status.st_size), time(status.st_mtim), time(status.st_ctim)};
    for (std::size_t i = 0; i < row.size(); ++i) {
      facts += row[i];
      columns[i] += row[i];
    }
  }
  return {facts,
          {text(escaped_path(absolute(source.file)), ':', source.dataset), hash_of(columns[0]),
           hash_of(columns[1]), hash_of(columns[2])}};
}

/// Returns the steps' hashes as text, for broadcasting, and fills in their `inputs`.
std::string listed_fingerprints(const Deck& deck, bool is_format_1, Fingerprints& fingerprints) {
  std::map<DatasetSource, Stamp> stamps;
  std::map<std::string, std::uint64_t> of_results;
  std::string list;
  for (const Step& step : deck.steps) {
    std::string facts = is_format_1 ? resolved_in_format_1(step) : step.resolved;
    fingerprints[step.name].inputs.clear();
    for (const DatasetSource& source : step.sources<DatasetSource>()) {
      if (!stamps.contains(source)) stamps[source] = stamp_of(source);
      facts += stamps[source].facts;
      fingerprints[step.name].inputs.push_back(stamps[source].summary);
    }
    for (const ResultSource& source : step.sources<ResultSource>())
      facts += text(' ', of_results.at(source.name));
    const std::uint64_t fingerprint = hash_of(facts);
    for (const std::string& result : step.results) of_results[result] = fingerprint;
    list += text(fingerprint, ' ');
  }
  return list;
}

std::string what_has_changed(const FinishedStep& finished, const std::vector<InputStamp>& inputs) {
  if (!finished.inputs) return "the release that ran it did not record its inputs";
  for (std::size_t i = 0; inputs.size() == finished.inputs->size() && i < inputs.size(); ++i) {
    const InputStamp& then = (*finished.inputs)[i];
    const InputStamp& now = inputs[i];
    if (now.name != then.name) return text("the input ", now.name, " had the path ", then.name);
    const char* const difference =
        now.sizes != then.sizes                             ? "size"
        : now.modification_times != then.modification_times ? "modification time"
        : now.change_times != then.change_times
            ? "change time, as after a copy, a move or a chmod; its values may be the same"
            : nullptr;
    if (difference != nullptr)
      return text("a file of the input ", now.name, " has another ", difference);
  }
  return "the step's text in the deck has changed, or a result that it reads";
}

/// The finished step with the current location of its results; nothing if one that is needed is
/// gone or damaged.
std::optional<FinishedStep> with_located_results(const Step& step, FinishedStep finished,
                                                 const std::set<std::string>& needed,
                                                 const RunFiles& files) {
  if (!finished.stops.empty()) {
    for (auto& entry : finished.results) {
      const auto found = files.locate(entry.second);
      if (!found) return std::nullopt;
      entry.second = *found;
    }
    return finished;
  }
  const auto stored = std::exchange(finished.results, {});
  for (const std::string& name : step.results) {
    if (!step.save && !needed.contains(name)) continue;
    const auto entry = stored.find(name);
    const auto found = entry != stored.end() ? files.locate(entry->second) : std::nullopt;
    if (!found) return std::nullopt;
    finished.results[name] = *found;
  }
  return finished;
}

bool has_format_1(const RunFiles& files) {
  return std::any_of(files.finished().begin(), files.finished().end(),
                     [](const auto& entry) { return entry.second.format == 1; });
}

/// The steps whose results from a journal of format 1 cannot be reused, with those that read them.
std::set<std::string> outdated_steps(const Deck& deck, const RunFiles& files) {
  std::set<std::string> outdated;
  if (!has_format_1(files)) return outdated;
  std::map<std::string, const Step*> makers;
  for (const Step& step : deck.steps) {
    const auto sources = step.sources<ResultSource>();
    const auto is_outdated = [&](auto& source) {
      return outdated.contains(makers.at(source.name)->name);
    };
    if (!files.finished().contains(step.name) ||
        std::any_of(sources.begin(), sources.end(), is_outdated) ||
        !has_result_of_format_1(step, makers, files)) {
      outdated.insert(step.name);
    }
    for (const std::string& result : step.results) makers[result] = &step;
  }
  return outdated;
}

}  // namespace

Fingerprints fingerprints_of(Ranks& ranks, const Deck& deck, const RunFiles& files) {
  Fingerprints fingerprints;
  const auto fill = [&](bool is_format_1, std::uint64_t Fingerprint::*hash) {
    std::istringstream list(
        ranks.run_on_root([&] { return listed_fingerprints(deck, is_format_1, fingerprints); }));
    for (const Step& step : deck.steps) list >> fingerprints[step.name].*hash;
  };
  if (has_format_1(files)) fill(true, &Fingerprint::hash_in_format_1);
  fill(false, &Fingerprint::hash);
  return fingerprints;
}

Resumption plan_resumption(const Deck& deck, const Fingerprints& fingerprints,
                           const RunFiles& files) {
  Resumption plan;
  const std::set<std::string> outdated = outdated_steps(deck, files);
  for (std::size_t left = deck.steps.size(); left > 0; --left) {
    const Step& step = deck.steps[left - 1];
    if (const auto found = files.finished().find(step.name); found != files.finished().end()) {
      const bool is_format_1 = found->second.format == 1;
      if (const Fingerprint& now = fingerprints.at(step.name);
          found->second.fingerprint != (is_format_1 ? now.hash_in_format_1 : now.hash)) {
        ++plan.changed;
        plan.causes[what_has_changed(found->second, now.inputs)].push_back(step.name);
      } else if (is_format_1 && outdated.contains(step.name)) {
        ++plan.changed;
        plan.causes["an earlier release ran it with other defaults"].push_back(step.name);
      } else if (auto kept = with_located_results(step, found->second, plan.needed, files)) {
        const bool is_finished = kept->stops.empty();
        (is_finished ? plan.kept : plan.stopped)[step.name] = std::move(*kept);
        if (is_finished) continue;
      } else {
        ++plan.lost;
      }
    }
    for (const ResultSource& source : step.sources<ResultSource>()) plan.needed.insert(source.name);
  }
  return plan;
}

std::string Resumption::summary(const Deck& deck) const {
  std::string lines =
      text("resuming: ", kept.size(), " of ", deck.steps.size(), " steps are finished");
  if (changed > 0)
    lines += text("; ", changed, " will run again, as the deck or an input has changed");
  if (lost > 0)
    lines += text("; ", lost, " will run again, as a result is damaged or was not kept");
  for (const auto& [name, loop] : stopped)
    lines += text("; '", name, "' goes on after iteration ", loop.stops.back().first);
  for (const auto& [cause, steps] : causes) {
    lines += text("\n  '", steps.back(), '\'',
                  steps.size() > 1 ? text(" and ", steps.size() - 1, " more: ") : ": ", cause);
  }
  return lines + '\n';
}

}  // namespace strew::detail
