#include "framework/program/output/golden.hpp"

#include "framework/io/dataset/listing.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {

std::string why_not_comparable(const DatasetSource& golden) {
  try {
    const Dataset opened(golden);
    return "";
  } catch (const DatasetError& error) {
    if (error.kind() == DatasetError::Kind::unreadable) throw;
    return error.cause();
  }
}

std::optional<StepReport> whole_file_mismatch(const std::filesystem::path& golden,
                                              const std::set<std::string>& results, bool saves,
                                              const std::set<DatasetSource>& inputs) {
  constexpr int most_named = 5;
  std::set<std::string> read;
  for (const DatasetSource& input : inputs) {
    if (std::error_code ignored; equivalent(input.file, golden, ignored))
      read.insert(input.dataset);
  }
  std::string unmade;
  int64_t count = 0;
  bool compares = saves;
  for (const auto& [path, source] : datasets_below({golden, "/"})) {
    const bool is_made = results.contains(path.substr(1));
    if (read.contains(path) && !is_made) continue;
    if ((is_made && compares) || !why_not_comparable(source).empty()) continue;
    compares |= is_made;
    if (!is_made && ++count <= most_named) unmade += text(count > 1 ? ", " : "", path);
  }
  if (count == 0 && compares) return std::nullopt;
  StepReport report{golden.string(), "expect"};
  if (count > 0) {
    report.differs(text("it has ", unmade,
                        count > most_named ? text(" and ", count - most_named, " more") : "",
                        ", which the run does not make"));
  }
  if (!compares) report.differs("the run saves nothing, so nothing was compared");
  return report;
}

}  // namespace strew::detail
