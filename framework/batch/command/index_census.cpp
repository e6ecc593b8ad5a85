#include "framework/batch/command/index_census.hpp"

#include <algorithm>

#include "ops/core/host_tensor.hpp"
#include "strew/error.hpp"

namespace strew::detail {

bool IndexHistogram::add(const ConstTensor& block) {
  ConstTensor values;
  try {
    values = packed(is_unsigned_ ? block : converted(block, DType::int64));
  } catch (const ArgumentError&) {
    return false;
  }
  const auto* const words = static_cast<const int64_t*>(values.data());
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t key = is_unsigned_ ? words[i] ^ INT64_MIN : words[i];
    summary_.rises += key > previous_.value_or(key) ? 1 : 0;
    summary_.falls += key < previous_.value_or(key) ? 1 : 0;
    if (i > 0 && key == previous_) {
      ++tallies_.back().count;
    } else {
      tallies_.push_back({key, 1});
    }
    previous_ = key;
  }
  if (tallies_.size() > 2 * merged_) merge_tallies();
  return true;
}

void IndexHistogram::merge_tallies() {
  const auto by_key = [](const Tally& a, const Tally& b) { return a.key < b.key; };
  const auto fresh = tallies_.begin() + static_cast<std::ptrdiff_t>(merged_);
  std::sort(fresh, tallies_.end(), by_key);
  std::inplace_merge(tallies_.begin(), fresh, tallies_.end(), by_key);
  merged_ = 0;
  for (const Tally tally : tallies_) {
    if (merged_ > 0 && tallies_[merged_ - 1].key == tally.key) {
      tallies_[merged_ - 1].count += tally.count;
    } else {
      tallies_[merged_++] = tally;
    }
  }
  tallies_.resize(merged_);
}

Scalar IndexHistogram::value_of(int64_t key) const {
  return is_unsigned_ ? Scalar(static_cast<std::uint64_t>(key ^ INT64_MIN)) : Scalar(key);
}

IndexHistogram::Summary IndexHistogram::summary() {
  merge_tallies();
  Summary summary = summary_;
  summary.least = value_of(tallies_.front().key);
  summary.most = value_of(tallies_.back().key);
  summary.distinct = std::ssize(tallies_);
  for (const Tally& tally : tallies_) {
    if (tally.count > summary.most_occurrences) summary.most_frequent = value_of(tally.key);
    summary.most_occurrences = max(summary.most_occurrences, tally.count);
    auto& row = summary.by_occurrences[static_cast<std::size_t>(bits_for(tally.count + 1) - 1)];
    ++row.first;
    row.second += tally.count;
  }
  return summary;
}

}  // namespace strew::detail
