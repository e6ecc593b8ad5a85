#include "framework/program/output/replacing.hpp"

#include <fstream>
#include <regex>

#include "framework/io/dataset/listing.hpp"
#include "framework/io/files/replace.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

bool starts_like(const fs::path& path, const std::string& pattern) {
  std::string start(std::size_t{8} << 10, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(file.gcount()));
  return std::regex_search(start, std::regex(pattern), std::regex_constants::match_continuous);
}

bool is_standard_stream(const fs::path& path) {
  const std::string name = path.string();
  return name == "/dev/stdout" || name == "/dev/stderr" || name.starts_with("/dev/fd/");
}

}  // namespace

bool is_of_kind(const fs::path& path, FileKind kind) {
  switch (kind) {
    case FileKind::report:
      return starts_like(path, R"(\{\s*"format": \d+,\s*"version": "[^"]*",\s*"backend")");
    case FileKind::junit:
      return starts_like(path, R"(<\?xml [^>]*>\s<testsuites>\s  <testsuite name="[^"]*" )"
                               R"(tests="\d+" failures="\d+" errors="\d+" skipped="\d+" time=)");
    case FileKind::xdmf:  // those of earlier releases have no mark
      return starts_like(path, text(R"(<\?xml [^>]*>\s(<!--)", xdmf_mark,
                                    R"(-->|<Xdmf Version='3.0'><Domain>\s))"));
    case FileKind::history: return starts_like(path, "(\xef\xbb\xbf)?\"?loop\"?[,;\t]\"?step");
    default: break;
  }
  std::set<std::string> marks{"strew_version"};
  if (kind == FileKind::snapshot) marks.insert("time");
  return root_attributes_among(path, {"strew_version", "time", "checkpoint"}) == marks;
}

void refuse_to_lose(const fs::path& path, const std::string& why) {
  throw DeckError(text(path.string(), ' ', why,
                       ". Nothing has been changed: choose another name, give --resume to go on "
                       "with an earlier run, or --overwrite to replace its files"));
}

void check_replaceable(const fs::path& path, FileKind kind) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored) || is_standard_stream(path)) return;
  if (is_write_protected(path)) refuse_to_lose(path, "is write-protected");
  if (file_size(path, ignored) == 0 || is_of_kind(path, kind)) return;
  const auto kinds =
      name_list("an output", "a snapshot", "a report", "a JUnit file", "an XDMF file", "a history");
  refuse_to_lose(path, text("would be replaced, but strew did not write it as ",
                            kinds[static_cast<std::size_t>(kind)]));
}

}  // namespace strew::detail
