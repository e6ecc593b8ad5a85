#pragma once

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/list_sums.hpp"
#include "ops/kernels/reducers/reducers.hpp"

namespace strew::detail {

/// Where the results of a block of columns lie in the table.
struct ResultRow {
  int64_t first;
  int64_t step;
};

/// The destination of exact sums. Its type is a run-time value, which saves many kernel
/// instantiations.
struct ExactResults : PartialSumOptions {
  void* base;
  DType dtype;
  bool reads_own;  ///< otherwise an own value is zero
  bool is_mean;
  std::uint8_t* is_unresolved = nullptr;  ///< [group][point]

  [[nodiscard]] STREW_INLINE double own_value(int64_t at) const {
    if (!reads_own) return 0;
    if (dtype == DType::float64) return static_cast<const double*>(base)[at];
    if (dtype == DType::float32) return static_cast<const float*>(base)[at];
    if (dtype == DType::float16) return to_float(static_cast<const Float16*>(base)[at]);
    return to_float(static_cast<const BFloat16*>(base)[at]);
  }

  /// Stores `count` sums, or marks them as unresolved. `first_list` numbers the first of them.
  STREW_INLINE void store_row(ResultRow row, const ListRun& list, int64_t first_list, int64_t count,
                              const CompensatedSum* sums) const {
    for (int64_t c = 0; c < count; ++c) {
      if (!store(row.first + c * row.step, list, sums[c])) is_unresolved[first_list + c] = 1;
    }
  }

  /// Returns false, and stores nothing, if the rounding is unresolved.
  [[nodiscard]] STREW_INLINE bool store(int64_t at, const ListRun& list,
                                        const CompensatedSum& sum) const {
    if (overflowed != nullptr) {
      static_cast<double*>(base)[at] = sum.high;
      static_cast<double*>(base)[at + part_step] = -(0 - sum.low);
      for (int i = 2; i < parts; ++i) static_cast<double*>(base)[at + i * part_step] = -0.0;
      return sum.is_exact();
    }
    if (!(dtype == DType::float64 ? sum.is_certain<double>() : sum.is_certain<float>()))
      return false;
    store_rounded(at, list, sum);
    return true;
  }

  STREW_FUNCTION void store(int64_t at, const ListRun& list, LongSum<double>& sum) const {
    if (overflowed == nullptr) return store_rounded(at, list, sum);
    const bool is_finite = (sum.marks & mark::not_a_number) == 0;
    for (int i = 0; i < parts; ++i) {
      const double part = static_cast<double*>(base)[at + i * part_step] = sum.rounded();
      if (is_finite) sum.add(-part);
    }
    if (is_finite && sum.rounded() != 0) raise_flag(overflowed);
  }

 private:
  template <class Sum>
  STREW_INLINE void store_rounded(int64_t at, const ListRun& list, const Sum& sum) const {
    const int64_t length = contributions == nullptr
                               ? list.length
                               : list.length - list.all_members.size() + contributions[list.group];
    const auto put = [&](auto value, auto rounded) STREW_LAMBDA {
      using Value = decltype(value);
      static_cast<Value*>(base)[at] = RealSum<Value>{{}, is_mean}.finish(rounded, length);
    };
    if (dtype == DType::float64) return put(double{}, sum.template rounded<double>());
    const auto rounded = sum.template rounded<float>();
    if (dtype == DType::float32) return put(float{}, rounded);
    if (dtype == DType::float16) return put(Float16{}, rounded);
    put(BFloat16{}, rounded);
  }
};

/// Forms the compensated sums of float32 or float64 on a CPU, faster than `fold_lists` does. The
/// source's columns must be adjacent.
void sum_by_vectors(Runtime& runtime, const char* label, const GroupedProblem& problem,
                    const ExactResults& results, int64_t grain);

}  // namespace strew::detail
