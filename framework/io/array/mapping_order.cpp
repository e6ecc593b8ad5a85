#include "framework/io/array/mapping_order.hpp"

#include <algorithm>

namespace strew::detail {
namespace {

bool may_meet(const AxisSelection& a, const AxisSelection& b) {
  if (a.start > b.start) return may_meet(b, a);
  if (b.start >= a.end()) return false;
  const int64_t phase = (b.start - a.start) % a.stride;
  return a.stride != b.stride || phase < a.block || phase + b.block > a.stride;
}

/// The dimension along which the selections have the most different starts.
std::size_t most_varied_dimension(const std::vector<RegularSelection>& selections) {
  std::vector<std::size_t> counts;
  for (std::size_t dim = 0; dim < selections.front().size(); ++dim) {
    std::set<int64_t> starts;
    for (const RegularSelection& selection : selections) starts.insert(selection[dim].start);
    counts.push_back(starts.size());
  }
  return static_cast<std::size_t>(std::max_element(counts.begin(), counts.end()) - counts.begin());
}

/// Sweeps along one dimension, so that only neighbours are compared.
bool may_overlap(std::vector<RegularSelection> selections) {
  const std::size_t dim = most_varied_dimension(selections);
  std::sort(selections.begin(), selections.end(),
            [&](const auto& a, const auto& b) { return a[dim].start < b[dim].start; });
  for (auto a = selections.begin(); a != selections.end(); ++a) {
    for (auto b = a + 1; b != selections.end() && (*b)[dim].start < (*a)[dim].end(); ++b) {
      if (std::equal(a->begin(), a->end(), b->begin(), may_meet)) return true;
    }
  }
  return false;
}

}  // namespace

void group_by_source(std::vector<VirtualMapping>& mappings) {
  std::vector<RegularSelection> filled;
  for (const VirtualMapping& mapping : mappings) {
    if (!mapping.filled.hyperslab || mapping.filled.hyperslab->empty()) return;
    filled.push_back(*mapping.filled.hyperslab);
  }
  if (filled.empty() || may_overlap(std::move(filled))) return;
  std::stable_sort(mappings.begin(), mappings.end(),
                   [](const auto& a, const auto& b) { return a.source < b.source; });
}

}  // namespace strew::detail
