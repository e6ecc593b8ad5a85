#include "framework/batch/command/inspect.hpp"

#include <cmath>
#include <iomanip>
#include <ostream>

#include "framework/batch/command/index_census.hpp"
#include "framework/io/dataset/description.hpp"
#include "framework/io/dataset/listing.hpp"
#include "framework/program/report/progress.hpp"
#include "framework/system/memory_limit.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

std::string summary_of(const Dataset& dataset) {
  const int64_t bytes = element_count(dataset.shape()) * size_of(dataset.dtype());
  const std::string& packing = dataset.packing().description();
  return text(name_of(dataset.dtype()), ' ', dataset.shape(), ", ",
              size_text(static_cast<double>(bytes)), ", ", dataset.storage(),
              packing.empty() ? "" : "; stored with ", packing);
}

struct Extremes {
  void add(const ConstTensor& block) {
    for_each_element(block, [&](int64_t /*position*/, int64_t offset) {
      const long double value = load_element(block.dtype(), address_at(block, offset)).real();
      nans += std::isnan(value) ? 1 : 0;
      if (value < least) least = value;
      if (value > most) most = value;
    });
  }

  long double least = HUGE_VALL;
  long double most = -HUGE_VALL;
  int64_t nans = 0;
};

std::string percent(int64_t part, int64_t whole) {
  return text(std::fixed, std::setprecision(1),
              100 * static_cast<double>(part) / static_cast<double>(whole), '%');
}

void print_skew(const IndexHistogram::Summary& index, int64_t total, std::ostream& log) {
  constexpr double bar_width = 40;
  log << "skew, by how often a value occurs:\n"
      << std::setw(24) << "occurrences" << std::setw(12) << "values" << std::setw(9) << "indices\n";
  for (std::size_t power = 0; power < index.by_occurrences.size(); ++power) {
    const auto [values, indices] = index.by_occurrences[power];
    if (values == 0) continue;
    const int64_t from = int64_t{1} << power;
    const double share = static_cast<double>(indices) / static_cast<double>(total);
    log << std::setw(24) << (power == 0 ? "1" : text(from, " to ", 2 * from - 1)) << std::setw(12)
        << values << std::setw(8) << percent(indices, total) << ' '
        << std::string(static_cast<std::size_t>(std::ceil(share * bar_width)), '#') << '\n';
  }
}

void print_index(const IndexHistogram::Summary& index, int64_t total, std::ostream& log) {
  log << "distinct: " << index.distinct << " of " << total
      << "\nduplicates: " << total - index.distinct << " ("
      << percent(total - index.distinct, total) << ")\nmost frequent: " << index.most_frequent
      << ", " << index.most_occurrences << (index.most_occurrences == 1 ? " time" : " times")
      << "\nsorted: "
      << (index.falls == 0 ? "yes"
          : index.rises == 0
              ? "no, but in falling order"
              : text("no, it falls at ", percent(index.falls, total - 1), " of its steps"))
      << '\n';
  print_skew(index, total, log);
}

void describe_values(const Dataset& dataset, std::ostream& log) {
  const int64_t total = element_count(dataset.shape());
  if (total == 0 || is_complex(dataset.dtype())) return;
  Progress progress;
  progress.start("reading the values");
  Extremes extremes;
  std::optional<IndexHistogram> census(dataset.dtype());
  for_each_block(dataset.shape(), Dataset::block_elements, [&](const Window& window) {
    progress.done_fraction(static_cast<double>(window.offset) / static_cast<double>(total));
    const ConstTensor block = dataset.read(window);
    if (is_real_float(block.dtype())) extremes.add(block);
    if (census && !census->add(block)) census.reset();
  });
  const auto index = census ? std::optional(census->summary()) : std::nullopt;
  progress.finish();
  if (index) {
    log << "range: " << index->least << " to " << index->most << '\n';
    return print_index(*index, total, log);
  }
  if (extremes.nans < total)
    log << "range: " << Scalar(extremes.least) << " to " << Scalar(extremes.most) << '\n';
  if (extremes.nans > 0) log << "NaNs: " << extremes.nans << '\n';
  log << "it is no index, as not all values are whole numbers within int64\n";
}

}  // namespace

ExitCode inspect_place(const DatasetSource& place, std::ostream& log) {
  const Listing paths = datasets_below(place);
  if (paths.empty()) log << "there are no datasets\n";
  for (const auto& [path, source] : paths) {
    try {
      DatasetSource member = source;
      member.field = place.field;
      const Dataset dataset(member);
      log << source.dataset << ": " << summary_of(dataset) << std::endl;
      if (path.empty()) describe_values(dataset, log);
    } catch (const DatasetError& error) {
      const bool is_other = error.kind() == DatasetError::Kind::not_numeric && place.field.empty();
      const auto other =
          is_other ? description_of_text_or_records(source, path.empty() ? 100 : 3) : std::nullopt;
      if (!other && path.empty()) throw;
      log << source.dataset << ": " << other.value_or(text("cannot be read: ", error.cause()))
          << '\n';
    }
  }
  return ExitCode::ok;
}

}  // namespace strew::detail
