#pragma once

#include <array>
#include <optional>
#include <vector>

#include "framework/core/layout.hpp"

namespace strew::detail {

/// Counts how often each value of an index occurs. Its memory grows with the distinct values only.
class IndexCensus {
 public:
  struct Summary {
    Scalar least;
    Scalar most;
    Scalar most_frequent;
    int64_t most_occurrences = 0;
    int64_t distinct = 0;
    int64_t rises = 0;  ///< from one index to the next
    int64_t falls = 0;
    /// Entry k has the values that occur from 2^k to 2^(k+1) - 1 times, and their indices.
    std::array<std::pair<int64_t, int64_t>, 63> by_occurrences{};
  };

  explicit IndexCensus(DType dtype) : is_unsigned_(dtype == DType::uint64) {}

  /// The next values, in host memory. False if they are no index.
  [[nodiscard]] bool add(const ConstTensor& block);

  /// There must be a value.
  [[nodiscard]] Summary summary();

 private:
  struct Tally {
    int64_t key;  ///< in the order of the values
    int64_t count;
  };

  void merge_tallies();
  [[nodiscard]] Scalar value_of(int64_t key) const;

  bool is_unsigned_;
  std::vector<Tally> tallies_;
  std::size_t merged_ = 0;  ///< so many of them are sorted and distinct
  std::optional<int64_t> previous_;
  Summary summary_{};
};

}  // namespace strew::detail
