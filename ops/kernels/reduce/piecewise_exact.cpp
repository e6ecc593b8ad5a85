// A piecewise sum in exact order. Each element keeps a compensated sum, which nearly always proves
// how the true sum rounds. For the rest the pieces are read again, into as many long sums at a time
// as fit where the compensated ones were. So memory does not depend on the values.

#include <algorithm>
#include <climits>
#include <cmath>

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/reduce/piecewise.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {
namespace {

/// A minimum, so that a small table does not need many passes.
constexpr int64_t least_long_sums = 16;

struct UnresolvedSum {
  int64_t element;
  LongSum<double> sum{};
};

int64_t long_sums_for(int64_t elements) {
  return max(elements * bytes_of<CompensatedSum> / bytes_of<UnresolvedSum>,
             min(elements, least_long_sums));
}

/// After an infinity or a NaN, finite items no longer matter. `high` then holds the plain sum of
/// the non-finite ones, and a negative `lost` marks that state.
void add_any_item(CompensatedSum& sum, double item) {
  if (!unlikely(!std::isfinite(item) || sum.lost < 0)) return sum.add(item);
  if (!std::isfinite(item)) sum = {sum.lost < 0 ? sum.high + item : item, 0, -1};
}

template <class V>
class OpenExactSums final : public OpenReduction {
  using Widening = RealWidening<V>;
  using Real = typename Widening::Wide;

 public:
  OpenExactSums(const Runtime& runtime, const ScatterProblem& problem)
      : OpenReduction(runtime, problem),
        table_(static_cast<V*>(problem.table)),
        rows_(problem.keys.extent),
        width_(with_real_rows(problem).columns.extent),
        is_mean_(problem.reduce == Reduce::mean),
        include_self_(problem.own == InitialValue::self),
        sums_(static_cast<std::size_t>(rows_ * width_), CompensatedSum::empty()),
        lengths_(static_cast<std::size_t>(rows_)),
        is_unresolved_(sums_.size()) {}

  bool finish() override {
    if (std::exchange(is_first_pass_, false)) finish_certain_sums();
    for (auto& [element, sum] : unresolved_) {
      if (include_self_) sum.add(own_value(element));
      write(element, sum.template rounded<Real>());
      is_unresolved_[static_cast<std::size_t>(element)] = false;
    }
    unresolved_.clear();
    const auto most = static_cast<std::size_t>(long_sums_for(rows_ * width_));
    for (std::size_t i = 0; i < is_unresolved_.size() && unresolved_.size() < most; ++i) {
      if (!is_unresolved_[i]) continue;
      unresolved_.reserve(most);
      unresolved_.push_back({static_cast<int64_t>(i)});
    }
    return unresolved_.empty();
  }

 private:
  void add_segment(int64_t owner, const void* source, const Segment& segment) override {
    const int64_t first_row = rows_of(owner).first;
    const V* const rows = static_cast<const V*>(source) + segment.first * width_;
    for (int64_t i = 0; i < segment.count; ++i)
      add_row(first_row + segment.keys[i],
              rows + (segment.picks != nullptr ? segment.picks[i] : i) * width_);
  }

  void add_stretch(int64_t owner, const void* source, int64_t key, Range positions) override {
    const int64_t row = rows_of(owner).first + key;
    for (int64_t i = positions.first; i < positions.last; ++i)
      add_row(row, static_cast<const V*>(source) + i * width_);
  }

  void add_row(int64_t key, const V* items) {
    const int64_t first = key * width_;
    if (unlikely(!is_first_pass_)) return add_row_again(first, items);
    ++lengths_[static_cast<std::size_t>(key)];
    for (int64_t c = 0; c < width_; ++c)
      add_any_item(sums_[static_cast<std::size_t>(first + c)], Widening::widen(items[c]));
  }

  void add_row_again(int64_t first, const V* items) {
    if (first + width_ <= unresolved_.front().element || first > unresolved_.back().element) return;
    for (int64_t c = 0; c < width_; ++c) {
      if (!is_unresolved_[static_cast<std::size_t>(first + c)]) continue;
      const auto found = std::partition_point(
          unresolved_.begin(), unresolved_.end(),
          [&](const UnresolvedSum& other) { return other.element < first + c; });
      if (found != unresolved_.end()) found->sum.add(Widening::widen(items[c]));
    }
  }

  void finish_certain_sums() {
    for (int64_t element = 0; element < rows_ * width_; ++element) {
      if (lengths_[static_cast<std::size_t>(element / width_)] == 0) continue;
      CompensatedSum sum = sums_[static_cast<std::size_t>(element)];
      if (include_self_) add_any_item(sum, own_value(element));
      if (sum.lost < 0) {
        write(element, static_cast<Real>(sum.high));
      } else if (sum.is_certain<Real>()) {
        write(element, sum.rounded<Real>());
      } else {
        is_unresolved_[static_cast<std::size_t>(element)] = true;
      }
    }
    sums_ = std::vector<CompensatedSum>();
  }

  [[nodiscard]] double own_value(int64_t element) const { return Widening::widen(table_[element]); }

  void write(int64_t element, Real sum) {
    const int64_t length = lengths_[static_cast<std::size_t>(element / width_)];
    table_[element] = RealSum<V>{{}, is_mean_}.finish(sum, length + (include_self_ ? 1 : 0));
  }

  V* table_;
  int64_t rows_;
  int64_t width_;
  bool is_mean_;
  bool include_self_;
  bool is_first_pass_ = true;
  std::vector<CompensatedSum> sums_;
  std::vector<int64_t> lengths_;  ///< without the own values
  std::vector<bool> is_unresolved_;
  std::vector<UnresolvedSum> unresolved_;  ///< those of this pass, in order
};

}  // namespace

std::unique_ptr<OpenReduction> open_exact_sums(const Runtime& runtime,
                                               const ScatterProblem& problem) {
  std::unique_ptr<OpenReduction> reduction;
  with_real_widening(part_type(problem.dtype), [&](auto widening) {
    reduction =
        std::make_unique<OpenExactSums<typename decltype(widening)::Value>>(runtime, problem);
  });
  return reduction;
}

double open_exact_bytes(const ScatterProblem& problem) {
  const int64_t elements = problem.keys.extent * with_real_rows(problem).columns.extent;
  const auto count = static_cast<double>(elements);
  const auto least = static_cast<double>(min(elements, least_long_sums) * bytes_of<UnresolvedSum>);
  return std::max(count * sizeof(CompensatedSum), least) + count / CHAR_BIT +
         static_cast<double>(problem.keys.extent) * sizeof(int64_t);
}

}  // namespace strew::detail
