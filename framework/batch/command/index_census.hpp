#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ops/core/layout.hpp"

namespace strew::detail {

/// Counts how often each value of an index occurs. Its memory grows with the distinct values only.
class IndexHistogram {
 public:
  struct Summary {
    Scalar least;
    Scalar most;
    Scalar most_frequent;
    int64_t most_occurrences = 0;
    int64_t distinct = 0;
    int64_t rises = 0;  ///< how often an index exceeds the one before it
    int64_t falls = 0;
    /// Entry k counts the values that occur from 2^k to 2^(k+1) - 1 times, and their occurrences.
    std::array<std::pair<int64_t, int64_t>, 63> by_occurrences{};
  };

  explicit IndexHistogram(DType dtype) : is_unsigned_(dtype == DType::uint64) {}

  /// Counts the next block, which is in host memory. False if its values cannot be indices.
  [[nodiscard]] bool add(const ConstTensor& block);

  /// At least one value must have been added.
  [[nodiscard]] Summary summary();

 private:
  struct Tally {
    int64_t key;  ///< the value, mapped to int64 so that it keeps its order
    int64_t count;
  };

  void merge_tallies();
  [[nodiscard]] Scalar value_of(int64_t key) const;

  bool is_unsigned_;
  std::vector<Tally> tallies_;
  std::size_t merged_ = 0;  ///< this many leading tallies are sorted and distinct
  std::optional<int64_t> previous_;
  Summary summary_{};
};

}  // namespace strew::detail
