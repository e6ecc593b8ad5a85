#include "framework/batch/resume/resumption.hpp"

#include <sys/stat.h>

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint64_t hash_of(std::string_view content) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : content) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

/// The size, mtime and ctime of a dataset's files. Tools can set mtime back, but not ctime.
std::string stamp_of(const DatasetSource& source) {
  std::string stamp;
  for (const std::filesystem::path& file : backing_files(source)) {
    struct stat status {};
    stat(file.c_str(), &status);
    stamp += text(' ', status.st_size, ' ', status.st_mtim.tv_sec, '.', status.st_mtim.tv_nsec, ' ',
                  status.st_ctim.tv_sec, '.', status.st_ctim.tv_nsec);
  }
  return stamp;
}

std::string listed_fingerprints(const Deck& deck) {
  std::map<DatasetSource, std::string> stamps;
  std::map<std::string, std::uint64_t> of_results;
  std::string list;
  for (const Step& step : deck.steps) {
    std::string facts = step.resolved;
    for (const DatasetSource& source : step.sources<DatasetSource>()) {
      if (!stamps.contains(source)) stamps[source] = stamp_of(source);
      facts += stamps[source];
    }
    for (const ResultSource& source : step.sources<ResultSource>())
      facts += text(' ', of_results.at(source.name));
    const std::uint64_t fingerprint = hash_of(facts);
    for (const std::string& result : step.results) of_results[result] = fingerprint;
    list += text(fingerprint, ' ');
  }
  return list;
}

/// The finished step with the current location of its results; nothing if one that is needed is
/// gone or damaged.
std::optional<FinishedStep> with_located_results(const Step& step, FinishedStep finished,
                                                 const std::set<std::string>& needed,
                                                 const RunFiles& files) {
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

}  // namespace

Fingerprints fingerprints_of(Ranks& ranks, const Deck& deck) {
  std::istringstream list(ranks.run_on_root([&] { return listed_fingerprints(deck); }));
  Fingerprints fingerprints;
  for (const Step& step : deck.steps) list >> fingerprints[step.name];
  return fingerprints;
}

Resumption plan_resumption(const Deck& deck, const Fingerprints& fingerprints,
                           const RunFiles& files) {
  Resumption plan;
  for (std::size_t left = deck.steps.size(); left > 0; --left) {
    const Step& step = deck.steps[left - 1];
    if (const auto found = files.finished().find(step.name); found != files.finished().end()) {
      if (found->second.fingerprint != fingerprints.at(step.name)) {
        ++plan.changed;
      } else if (auto kept = with_located_results(step, found->second, plan.needed, files)) {
        plan.kept[step.name] = std::move(*kept);
        continue;
      } else {
        ++plan.lost;
      }
    }
    for (const ResultSource& source : step.sources<ResultSource>()) plan.needed.insert(source.name);
  }
  return plan;
}

}  // namespace strew::detail
