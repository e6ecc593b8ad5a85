// A piecewise sum in exact order. Each element keeps a compensated sum, which nearly always proves
// how the true sum rounds. For the rest the pieces are read again, into as many long sums at a time
// as fit where the compensated ones were. So memory does not depend on the values.

#include <algorithm>
#include <climits>
#include <cmath>

#include "ops/core/arithmetic_mode.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/reduce/piecewise.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {
namespace {

/// So that a small table needs few passes.
constexpr int64_t least_long_sums = 16;

struct DoubtfulSum {
  int64_t element;
  LongSum<double> sum{};
};

int64_t long_sums_for(int64_t elements) {
  return max(elements * bytes_of<CompensatedSum> / bytes_of<DoubtfulSum>,
             min(elements, least_long_sums));
}

/// Once an item is not finite, only such items matter. `high` is then their plain sum, and `lost`
/// is negative.
void add_any_item(CompensatedSum& sum, double item) {
  if (!unlikely(!std::isfinite(item) || sum.lost < 0)) return sum.add(item);
  if (!std::isfinite(item)) sum = {sum.lost < 0 ? sum.high + item : item, 0, -1};
}

template <class V>
class OpenExactSums final : public PiecewiseReduction {
  using Widening = RealWidening<V>;
  using Real = typename Widening::Wide;

 public:
  OpenExactSums(const Runtime& runtime, const Tensor& table, bool is_mean, bool include_self)
      : PiecewiseReduction(runtime, table.shape()[0]),
        table_(static_cast<V*>(table.data())),
        rows_(table.shape()[0]),
        parts_(is_complex(table.dtype()) ? 2 : 1),
        width_(parts_ * table.size() / max(rows_, 1)),
        is_mean_(is_mean),
        include_self_(include_self),
        sums_(static_cast<std::size_t>(rows_ * width_), CompensatedSum::empty()),
        lengths_(static_cast<std::size_t>(rows_)),
        is_doubtful_(sums_.size()) {}

  bool finish() override {
    const DefaultArithmetic arithmetic;
    if (std::exchange(is_first_pass_, false)) finish_certain_sums();
    for (auto& [element, sum] : doubtful_) {
      if (include_self_) sum.add(own_value(element));
      write(element, sum.template rounded<Real>());
      is_doubtful_[static_cast<std::size_t>(element)] = false;
    }
    doubtful_.clear();
    const auto most = static_cast<std::size_t>(long_sums_for(rows_ * width_));
    for (std::size_t i = 0; i < is_doubtful_.size() && doubtful_.size() < most; ++i) {
      if (!is_doubtful_[i]) continue;
      doubtful_.reserve(most);
      doubtful_.push_back({static_cast<int64_t>(i)});
    }
    return doubtful_.empty();
  }

 private:
  void add_for(int64_t owner, const Piece& piece) override {
    const Range owned = task_range(owner, divide_up(rows_, owners()), rows_);
    const auto* values = static_cast<const V*>(piece.values);
    std::vector<V> one_row;
    for (int64_t c = 0; piece.is_one_value && c < width_; ++c)
      one_row.push_back(values[c % parts_]);
    const auto row_at = [&](int64_t i) {
      return piece.is_one_value ? one_row.data() : values + i * width_;
    };
    if (const int64_t* const offsets = piece.offsets; offsets != nullptr) {
      const int64_t end = piece.first_row + piece.rows;
      const int64_t first =
          std::upper_bound(offsets, offsets + rows_, piece.first_row) - offsets - 1;
      for (int64_t key = max(first, owned.first); key < owned.last && offsets[key] < end; ++key) {
        for (int64_t i = max(offsets[key], piece.first_row); i < min(offsets[key + 1], end); ++i)
          add_row(key, row_at(i - piece.first_row));
      }
      return;
    }
    int64_t buffer[threshold::key_block];
    for (int64_t first = 0; first < piece.rows; first += threshold::key_block) {
      const int64_t count = min(threshold::key_block, piece.rows - first);
      const int64_t* const keys = piece.keys.read(first, 1, count, buffer).keys;
      for (int64_t i = 0; i < count; ++i) {
        if (keys[i] >= owned.first && keys[i] < owned.last) add_row(keys[i], row_at(first + i));
      }
    }
  }

  void add_row(int64_t key, const V* items) {
    const int64_t first = key * width_;
    if (unlikely(!is_first_pass_)) return add_row_again(first, items);
    ++lengths_[static_cast<std::size_t>(key)];
    for (int64_t c = 0; c < width_; ++c)
      add_any_item(sums_[static_cast<std::size_t>(first + c)], Widening::widen(items[c]));
  }

  void add_row_again(int64_t first, const V* items) {
    if (first + width_ <= doubtful_.front().element || first > doubtful_.back().element) return;
    for (int64_t c = 0; c < width_; ++c) {
      if (!is_doubtful_[static_cast<std::size_t>(first + c)]) continue;
      const auto found =
          std::partition_point(doubtful_.begin(), doubtful_.end(),
                               [&](const DoubtfulSum& other) { return other.element < first + c; });
      if (found != doubtful_.end()) found->sum.add(Widening::widen(items[c]));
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
        is_doubtful_[static_cast<std::size_t>(element)] = true;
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
  int64_t parts_;
  int64_t width_;
  bool is_mean_;
  bool include_self_;
  bool is_first_pass_ = true;
  std::vector<CompensatedSum> sums_;
  std::vector<int64_t> lengths_;  ///< without the own values
  std::vector<bool> is_doubtful_;
  std::vector<DoubtfulSum> doubtful_;  ///< those of this pass, in order
};

}  // namespace

std::unique_ptr<PiecewiseReduction> PiecewiseReduction::exactly_into(const Runtime& runtime,
                                                                     const Tensor& table,
                                                                     Reduce reduce,
                                                                     bool include_self) {
  std::unique_ptr<PiecewiseReduction> reduction;
  with_real_widening(part_type(table.dtype()), [&](auto widening) {
    reduction = std::make_unique<OpenExactSums<typename decltype(widening)::Value>>(
        runtime, table, reduce == Reduce::mean, include_self);
  });
  return reduction;
}

double PiecewiseReduction::exact_state_bytes(const ConstTensor& table) {
  const int64_t elements = table.size() * (is_complex(table.dtype()) ? 2 : 1);
  const auto count = static_cast<double>(elements);
  const auto least = static_cast<double>(min(elements, least_long_sums) * bytes_of<DoubtfulSum>);
  return std::max(count * sizeof(CompensatedSum), least) + count / CHAR_BIT +
         static_cast<double>(table.shape()[0]) * sizeof(int64_t);
}

}  // namespace strew::detail
