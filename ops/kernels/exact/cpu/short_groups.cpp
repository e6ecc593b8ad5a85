#include "ops/kernels/exact/cpu/short_groups.hpp"

#include "ops/kernels/exact/cpu/wide_sum.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

constexpr int64_t lanes = wide_lanes;
constexpr int64_t window_groups = 512;
constexpr int64_t lookahead_words = 64;

/// With `IsPacked`, both operands have one column, and their rows are adjacent.
template <class Real, bool IsPacked>
struct BatchSums {
  int64_t key_stride;
  int64_t source_stride;
  Dim columns;
  InitialValue own;
  bool is_mean;
  bool prefetches;

  __attribute__((noinline)) void sum(const std::uint32_t* batch, const std::uint32_t* end,
                                     Real* table, const Real* source) const {
    const BatchSums local = *this;  // stores cannot alias a local copy
    for (const std::uint32_t* ahead = batch; batch < end;) {
      while (!IsPacked && local.prefetches && ahead < end && ahead < batch + lookahead_words)
        ahead = local.prefetch_batch(ahead, table, source);
      const int64_t length = *batch++;
      for (int64_t c = 0; c < (IsPacked ? 1 : local.columns.extent); ++c) {
        local.sum_column(batch, length, table + c * local.columns.step.table,
                         source + c * local.columns.step.dense);
      }
      batch += (length + 1) * lanes;
    }
  }

  /// Returns the next batch.
  STREW_INLINE const std::uint32_t* prefetch_batch(const std::uint32_t* batch, const Real* table,
                                                   const Real* source) const {
    const std::uint32_t* const end = batch + 1 + (*batch + 1) * lanes;
    const Offsets last = columns.step * (columns.extent - 1);
    for (int lane = 0; lane < lanes; ++lane) {
      const Real* const row = table + *++batch * key_stride;
      prefetch(row);
      prefetch(row + last.table);
    }
    while (++batch < end) {
      prefetch(source + *batch * source_stride);
      prefetch(source + *batch * source_stride + last.dense);
    }
    return end;
  }

  STREW_INLINE static Wide gathered(const Real* base, const std::uint32_t* rows, int64_t stride) {
    double values[lanes];
    STREW_UNROLL_SHORT
    for (int lane = 0; lane < lanes; ++lane)
      values[lane] = base[rows[lane] * (IsPacked ? 1 : stride)];
    return joined(values);
  }

  STREW_INLINE void sum_column(const std::uint32_t* keys, int64_t length, Real* table,
                               const Real* source) const {
    const std::uint32_t* members = keys + lanes;
    auto lists = WideSum<>::empty();
    if (own != InitialValue::none)
      lists.high = own == InitialValue::self ? gathered(table, keys, key_stride) : lists.low;
    for (int64_t k = 0; k < length; ++k, members += lanes)
      lists.add<Real>(gathered(source, members, source_stride));
    double sums[lanes];
    hn::StoreU(lists.rounded(), wide_doubles, sums);
    if (const unsigned unresolved = nonzero_lanes(lists.lost); unlikely(unresolved != 0))
      resolve(sums, unresolved, keys, length, table, source);
    const auto items = static_cast<Real>(length + (own == InitialValue::none ? 0 : 1));
    const auto store = [&](const auto& finish) STREW_LAMBDA {
      STREW_UNROLL_SHORT
      for (int lane = 0; lane < lanes; ++lane)
        table[keys[lane] * (IsPacked ? 1 : key_stride)] = finish(static_cast<Real>(sums[lane]));
    };
    if (is_mean) return store([=](Real sum) STREW_LAMBDA { return sum / items; });
    store([](Real sum) STREW_LAMBDA { return sum; });
  }

  __attribute__((noinline)) void resolve(double* sums, unsigned unresolved,
                                         const std::uint32_t* keys, int64_t length,
                                         const Real* table, const Real* source) const {
    for (; unresolved != 0; unresolved &= unresolved - 1) {
      const int lane = std::countr_zero(unresolved);
      sums[lane] = exact_sum_of<Real>([&](auto& sum) {
        if (own != InitialValue::none)
          sum.add(own == InitialValue::self ? table[keys[lane] * key_stride] : 0.0);
        for (int64_t k = 1; k <= length; ++k)
          sum.add(double{source[keys[k * lanes + lane] * source_stride]});
      });
    }
  }
};

template <class Real>
void sum_batches(const ScatterProblem& problem, const Offsets& slice, const std::uint32_t* first,
                 const std::uint32_t* end, bool prefetches) {
  const auto run = [&](auto is_packed) {
    BatchSums<Real, decltype(is_packed)::value>{
        problem.key_stride, problem.list.step.dense,        problem.columns,
        problem.own,        problem.reduce == Reduce::mean, prefetches}
        .sum(first, end, static_cast<Real*>(problem.table) + slice.table,
             static_cast<const Real*>(problem.dense) + slice.dense);
  };
  if (problem.columns.extent == 1 && problem.key_stride == 1 && problem.list.step.dense == 1)
    return run(std::true_type{});
  run(std::false_type{});
}

}  // namespace

bool ShortGroups::suit(const ScatterProblem& problem, const Groups& groups) {
  constexpr int64_t widest = 7;
  return groups.longest > 0 && groups.longest <= threshold::short_list &&
         problem.columns.extent <= widest &&
         !Positions::needs_64_bits(max(problem.keys.extent, problem.list.extent)) &&
         !groups.order.is_64_bit &&
         (problem.dtype == DType::float64 || problem.dtype == DType::float32);
}

/// Batches are padded by repeating their last group, which just stores the same result again.
void ShortGroups::lay_out(const Groups& groups) const {
  batches_.clear();
  window_starts_.assign(1, 0);
  batches_.reserve(static_cast<std::size_t>((groups.members + groups.count) * 5 / 4));
  const auto append = [&](int64_t value) { batches_.push_back(static_cast<std::uint32_t>(value)); };
  std::vector<std::vector<int64_t>> by_length(static_cast<std::size_t>(groups.longest + 1));
  for (int64_t first = 0; first < groups.count; first += window_groups) {
    for (int64_t group = first; group < min(first + window_groups, groups.count); ++group)
      by_length.data()[groups.begin[group + 1] - groups.begin[group]].push_back(group);
    for (int64_t length = 1; length <= groups.longest; ++length) {
      std::vector<int64_t>& equals = by_length.data()[length];
      while (std::ssize(equals) % lanes != 0) equals.push_back(equals.back());
      for (auto batch = equals.begin(); batch != equals.end(); batch += lanes) {
        append(length);
        for (int lane = 0; lane < lanes; ++lane) append(groups.key[batch[lane]]);
        for (int64_t k = 0; k < length; ++k) {
          for (int lane = 0; lane < lanes; ++lane)
            append(groups.order[groups.begin[batch[lane]] + k]);
        }
      }
      equals.clear();
    }
    window_starts_.push_back(std::ssize(batches_));
  }
}

void ShortGroups::sum(const Runtime& runtime, const ScatterProblem& problem,
                      const Groups& groups) const {
  std::call_once(once_, [&] { lay_out(groups); });
  const char* const label = "strew::sum_short_groups";
  const int64_t windows = std::ssize(window_starts_) - 1;
  const int64_t count = problem.slices.size() * windows;
  const int64_t row_bytes = problem.columns.extent * size_of(problem.dtype) + bytes_of<int64_t>;
  const int64_t grain =
      task_grain(runtime.device, count, std::ssize(batches_) / windows * row_bytes, label);
  const bool prefetches = groups.members * row_bytes > runtime.device.private_cache_bytes;
  const auto sum_as = problem.dtype == DType::float64 ? sum_batches<double> : sum_batches<float>;
  launch(runtime, label, divide_up(count, grain), [&](int64_t task) {
    for_each_line(task_range(task, grain, count), windows, [&](int64_t slice, Range part) {
      sum_as(problem, problem.slices.locate(slice),
             batches_.data() + window_starts_.data()[part.first],
             batches_.data() + window_starts_.data()[part.last], prefetches);
    });
  });
}

}  // namespace strew::detail
