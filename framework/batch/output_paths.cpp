#include "framework/batch/output_paths.hpp"

#include <unistd.h>
#include <cerrno>
#include <set>

#include "framework/core/text.hpp"
#include "framework/io/reader.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, const std::string& why) {
  throw DeckError(text("cannot write ", path.string(), ": ", why));
}

/// Follows symbolic links, also one whose target does not exist yet.
fs::path resolved(fs::path path) {
  constexpr int max_links = 40;
  std::error_code error;
  for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : canonical;
}

std::set<fs::path> files_read_by(const Deck& deck) {
  std::set<fs::path> files{resolved(deck.path)};
  std::set<std::pair<fs::path, std::string>> seen;  // many steps name the same dataset
  for (const Step& step : deck.steps) {
    for (const DatasetSource& source : step.sources<DatasetSource>()) {
      if (!seen.emplace(source.file, source.dataset).second) continue;
      files.insert(resolved(source.file));
      if (const auto home = home_of_dataset(source.file, source.dataset)) {
        files.insert(resolved(*home));
      }
    }
  }
  return files;
}

void check_writable(const fs::path& path, const std::set<fs::path>& inputs) {
  if (inputs.contains(resolved(path))) refuse(path, "the run reads that file");
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse(path, "it is a folder");
}

void check_folder(const fs::path& path) {
  const fs::path folder = resolved(path).parent_path();
  if (access((folder / "").c_str(), W_OK) != 0) {
    refuse(path, text(folder.string(), ": ", std::generic_category().message(errno)));
  }
}

fs::path replaceable(const fs::path& path, const std::set<fs::path>& inputs) {
  check_writable(path, inputs);
  check_folder(path);
  // The finished file is renamed into place, which would replace a link or a device itself.
  std::error_code ignored;
  if (fs::is_other(path, ignored)) refuse(path, "it is not a regular file");
  return fs::is_symlink(path, ignored) ? resolved(path) : path;
}

}  // namespace

fs::path checked_records_path(const Deck& deck, const fs::path& output) {
  const fs::path path = output.empty() ? deck.path.filename().replace_extension("tuning") : output;
  return replaceable(path, files_read_by(deck));
}

OutputPaths checked_output_paths(const Deck& deck, const fs::path& output, const fs::path& report,
                                 const fs::path& tuning) {
  std::set<fs::path> inputs = files_read_by(deck);
  if (!tuning.empty()) inputs.insert(resolved(tuning));
  std::error_code ignored;
  OutputPaths paths{output.empty() ? deck.output : output, {}, report};
  if (!paths.output.empty()) {
    paths.partial = paths.output.string() + ".partial";
    for (fs::path* const path : {&paths.output, &paths.partial}) {
      *path = replaceable(*path, inputs);
      if (!report.empty() && resolved(report) == resolved(*path))
        refuse(report, "it is the output too");
    }
  }
  if (!report.empty()) {
    check_writable(report, inputs);
    if (!fs::exists(report, ignored)) check_folder(report);
  }
  return paths;
}

}  // namespace strew::detail
