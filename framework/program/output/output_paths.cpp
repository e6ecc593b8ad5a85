#include "framework/program/output/output_paths.hpp"

#include <unistd.h>
#include <algorithm>
#include <cerrno>

#include "framework/io/files/replace.hpp"
#include "framework/program/output/replacing.hpp"
#include "ops/core/errors.hpp"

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

using Paths = std::vector<fs::path>;

void check_writable(const fs::path& path, const Paths& inputs) {
  if (is_among(path, inputs)) refuse(path, "the run reads that file");
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse(path, "it is a folder");
}

void check_folder(const fs::path& path) {
  if (access(path.c_str(), F_OK) != 0 &&
      (errno == ENAMETOOLONG || errno == ELOOP || errno == EACCES))
    refuse(path, std::generic_category().message(errno));
  const fs::path folder = resolved(path).parent_path();
  if (access((folder / "").c_str(), W_OK) != 0) {
    refuse(path, text(folder.string(), ": ", std::generic_category().message(errno)));
  }
}

}  // namespace

bool is_among(const fs::path& path, const Paths& others) {
  const fs::path target = resolved(path);
  return std::any_of(others.begin(), others.end(), [&](const fs::path& other) {
    std::error_code ignored;
    return !other.empty() && (resolved(other) == target || equivalent(other, path, ignored));
  });
}

fs::path resume_folder_of(const fs::path& output) {
  std::error_code ignored;
  return (fs::is_symlink(output, ignored) ? resolved(output) : output).string() + ".resume";
}

fs::path checked_replace_target(const fs::path& path, const Paths& inputs) {
  check_writable(path, inputs);
  check_folder(path);
  // The finished file is renamed into place, which would replace a link or a device itself.
  std::error_code ignored;
  if (fs::is_other(path, ignored)) refuse(path, "it is not a regular file");
  return fs::is_symlink(path, ignored) ? resolved(path) : path;
}

OutputPaths checked_output_paths(OutputPaths paths, const Paths& inputs) {
  if (!paths.output.empty()) {
    const fs::path partial = paths.output.string() + ".partial";
    paths.output = checked_replace_target(paths.output, inputs);
    paths.partial = checked_replace_target(partial, inputs);
    paths.resume = resume_folder_of(paths.output);
    if (std::error_code ignored;
        exists(paths.resume, ignored) && !is_directory(paths.resume, ignored))
      refuse(paths.resume, "the run needs a folder of that name");
  }
  Paths written{paths.output, paths.partial, paths.resume};
  for (const fs::path& report : {paths.report, paths.junit}) {
    if (report.empty()) continue;
    if (is_among(report, written)) refuse(report, "it is another output too");
    check_writable(report, inputs);
    if (std::error_code ignored; !exists(report, ignored)) check_folder(report);
    written.push_back(report);
  }
  return paths;
}

void check_replaceable(const OutputPaths& paths) {
  check_replaceable(paths.output, FileKind::output);
  // If there is a journal, OUTPUT.partial is strew's own, even if it is too damaged to recognise.
  if (std::error_code absent;
      is_write_protected(paths.partial) || fs::is_empty(paths.resume / "journal", absent) || absent)
    check_replaceable(paths.partial, FileKind::output);
  check_replaceable(paths.report, FileKind::report);
  check_replaceable(paths.junit, FileKind::junit);
}

}  // namespace strew::detail
