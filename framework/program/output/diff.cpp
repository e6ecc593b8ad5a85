#include "framework/program/output/diff.hpp"

#include <algorithm>
#include <ostream>
#include <set>

#include "framework/io/dataset/listing.hpp"
#include "framework/program/output/output_paths.hpp"
#include "framework/program/report/junit.hpp"
#include "framework/program/report/progress.hpp"
#include "ops/core/memory.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

using Kind = DatasetError::Kind;

/// One side of a comparison: a dataset, or why there is none to compare.
struct Side {
  explicit Side(DatasetSource named) : source(std::move(named)) {
    try {
      dataset.emplace(source);
    } catch (const DatasetError& error) {
      if (error.kind() == Kind::unreadable) throw;
      is_absent = error.kind() == Kind::absent;
      why_missing = is_absent ? text("it is missing from ", source.file.string()) : error.what();
    }
  }

  [[nodiscard]] Side member(const std::string& field) const {
    return Side({source.file, source.dataset, source.group, field});
  }

  DatasetSource source;
  std::optional<Dataset> dataset;
  std::string why_missing;
  bool is_absent = false;
};

std::optional<std::string> difference_between(const Dataset& result, const Dataset& expected,
                                              const Tolerance& tolerance, Progress& progress) {
  const ConstTensor whole = meta_tensor(result.dtype(), result.shape());
  if (auto found = shape_or_type_mismatch(whole, meta_tensor(expected.dtype(), expected.shape())))
    return found;
  Differences all;
  for_each_block(whole.shape(), Dataset::block_elements, [&](const Window& block) {
    progress.done_fraction(static_cast<double>(block.offset) / static_cast<double>(whole.size()));
    all.add(compare_values(result.read(block), expected.read(block), tolerance, block.offset));
  });
  return all.description(whole.shape());
}

/// Equal stored numbers may stand for different measurements.
std::optional<std::string> difference_in_packing(const Dataset& result, const Dataset& expected) {
  if (!result.packing().scales_like(expected.packing())) {
    return text("the stored values are equal, but they are packed with (",
                result.packing().description(), "), and the expected ones with (",
                expected.packing().description(), ')');
  }
  if (!result.packing().can_have_missing() && !expected.packing().can_have_missing())
    return std::nullopt;
  int64_t count = 0;
  for_each_block(result.shape(), Dataset::block_elements, [&](const Window& block) {
    count += compare_values(result.missing_in(block), expected.missing_in(block), {}).count;
  });
  if (count == 0) return std::nullopt;
  return text("the stored values are equal, but ", count,
              " are marked as missing on one side only");
}

/// Returns false if both sides exist, but neither is numeric.
bool compare_numbers(const Side& result, const Side& expected, const Tolerance& tolerance,
                     Progress& progress, StepReport& report) {
  std::optional<std::string> found;
  if (result.dataset && expected.dataset) {
    found = difference_between(*result.dataset, *expected.dataset, tolerance, progress);
    if (!found) found = difference_in_packing(*result.dataset, *expected.dataset);
  } else if (result.dataset || expected.dataset || result.is_absent || expected.is_absent) {
    found = (result.dataset || expected.is_absent ? expected : result).why_missing;
  } else {
    return false;
  }
  if (found)
    report.differs(result.source.field.empty() ? *found : text(result.source.field, ": ", *found));
  return true;
}

/// Records are compared member by member.
void compare(const Side& result, const Side& expected, const Tolerance& tolerance,
             Progress& progress, StepReport& report) {
  if (compare_numbers(result, expected, tolerance, progress, report)) return;
  std::set<std::string> fields = fields_of(result.source);
  fields.merge(fields_of(expected.source));
  bool has_numbers = false;
  for (const std::string& field : fields)
    has_numbers |=
        compare_numbers(result.member(field), expected.member(field), tolerance, progress, report);
  if (has_numbers) return;
  report.status = Status::skipped;
  report.error = "it does not hold numbers, so it was not compared";
}

/// Like `datasets_below`, but empty if the object does not exist.
Listing paths_below(const DatasetSource& place) {
  try {
    return datasets_below(place);
  } catch (const DatasetError& error) {
    if (error.kind() != Kind::absent) throw;
    return {};
  }
}

Side side_at(const std::string& path, const DatasetSource& place, const Listing& listing) {
  const auto listed = listing.find(path);
  return Side(listed != listing.end() ? listed->second : below(place, path));
}

}  // namespace

ExitCode diff_places(const DiffRequest& request, std::ostream& log, std::ostream& errors) {
  DatasetSource result = DatasetSource::parse(request.result);
  DatasetSource expected = DatasetSource::parse(request.expected);
  if (result.dataset.empty()) result.dataset = expected.dataset;
  if (expected.dataset.empty()) expected.dataset = result.dataset;
  std::set<std::string> paths;
  std::vector<std::filesystem::path> inputs{result.file, expected.file};
  const Listing in_result = paths_below(result);
  const Listing in_expected = paths_below(expected);
  for (const Listing* listing : {&in_result, &in_expected}) {
    for (const auto& [path, source] : *listing) {
      paths.insert(path);
      if (request.junit.empty()) continue;
      const auto files = backing_files(source);
      inputs.insert(inputs.end(), files.begin(), files.end());
    }
  }
  if (paths.empty()) datasets_below(result);  // a path that neither file has is an error
  const OutputPaths written = checked_output_paths({.output = {}, .junit = request.junit}, inputs);
  if (!request.overwrites) check_replaceable(written);

  Progress progress;
  std::vector<StepReport> reports;
  ExitCode code = ExitCode::ok;
  for (const std::string& path : paths) {
    StepReport& report = reports.emplace_back(StepReport{below(result, path).dataset, "diff"});
    progress.start("comparing " + report.name);
    try {
      compare(side_at(path, result, in_result), side_at(path, expected, in_expected),
              request.tolerance.value_or(Tolerance{}), progress, report);
    } catch (const DataError& error) {
      report.fail(error);
    }
    progress.finish();
    if (report.status == Status::error) {
      errors << "strew: " << report.error << std::endl;
    } else if (report.status != Status::ok) {
      log << report.name << ": " << report.error << std::endl;
    }
    code = std::max(code, report.exit_code);
  }
  const auto count = [&](Status status) {
    return std::count_if(reports.begin(), reports.end(),
                         [&](const StepReport& report) { return report.status == status; });
  };
  const auto left_out = count(Status::skipped) + count(Status::error);
  log << "datasets: " << count(Status::ok) << " equal, " << count(Status::mismatch) << " different"
      << (left_out > 0 ? text(", ", left_out, " not compared") : "") << '\n';
  if (code == ExitCode::ok && count(Status::ok) == 0) {
    reports.emplace_back(StepReport{request.result, "diff"}).differs("nothing was compared");
    errors << "strew: nothing was compared, as neither side has a dataset of numbers" << std::endl;
    code = ExitCode::mismatch;
  }
  if (!request.junit.empty()) write_text(request.junit, junit_text(request.result, reports));
  return code;
}

}  // namespace strew::detail
