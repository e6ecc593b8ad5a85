// A piecewise sum in exact order. An element keeps two doubles, and gets a long sum only if they
// ever fail to hold an item.

#include <algorithm>
#include <unordered_map>

#include "framework/core/arithmetic_mode.hpp"
#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/reduce/piecewise.hpp"
#include "ops/kernels/reducers/widening.hpp"

namespace strew::detail {
namespace {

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
        pair_memory_(static_cast<std::size_t>(rows_ * width_)),
        length_memory_(static_cast<std::size_t>(rows_)),
        spilled_(static_cast<std::size_t>(owners())) {}

  void finish() override {
    const DefaultArithmetic arithmetic;
    for (int64_t key = 0; key < rows_; ++key) {
      const int64_t owner = key / divide_up(rows_, owners());
      if (lengths_[key] == 0) continue;
      if (include_self_) add_row(owner, key, table_ + key * width_);
      for (int64_t element = key * width_; element < (key + 1) * width_; ++element) {
        table_[element] = RealSum<V>{{}, is_mean_}.finish(rounded(owner, element), lengths_[key]);
      }
    }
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
          add_row(owner, key, row_at(i - piece.first_row));
      }
      return;
    }
    int64_t buffer[threshold::key_block];
    for (int64_t first = 0; first < piece.rows; first += threshold::key_block) {
      const int64_t count = min(threshold::key_block, piece.rows - first);
      const int64_t* const keys = piece.keys.read(first, 1, count, buffer).keys;
      for (int64_t i = 0; i < count; ++i) {
        if (keys[i] >= owned.first && keys[i] < owned.last)
          add_row(owner, keys[i], row_at(first + i));
      }
    }
  }

  void add_row(int64_t owner, int64_t key, const V* items) {
    ++lengths_[key];
    for (int64_t c = 0, element = key * width_; c < width_; ++c, ++element) {
      const double rest = pairs_[element].add(Widening::widen(items[c]));
      if (unlikely(rest != 0)) spilled_[static_cast<std::size_t>(owner)][element].add(rest);
    }
  }

  Real rounded(int64_t owner, int64_t element) {
    auto& spilled = spilled_[static_cast<std::size_t>(owner)];
    const SpillingSum& pair = pairs_[element];
    const auto found = spilled.find(element);
    if (found == spilled.end()) return rounded_pair<Real>(pair.high, pair.low);
    found->second.add(pair.high);
    found->second.add(pair.low);
    return found->second.template rounded<Real>();
  }

  V* table_;
  int64_t rows_;
  int64_t parts_;
  int64_t width_;
  bool is_mean_;
  bool include_self_;
  std::vector<SpillingSum> pair_memory_;
  std::vector<int64_t> length_memory_;
  SpillingSum* pairs_ = pair_memory_.data();
  int64_t* lengths_ = length_memory_.data();
  std::vector<std::unordered_map<int64_t, LongSum<double>>> spilled_;  // for each owner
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
  const int64_t parts = is_complex(table.dtype()) ? 2 : 1;
  return static_cast<double>(table.size()) * static_cast<double>(parts * bytes_of<SpillingSum>) +
         static_cast<double>(table.shape()[0]) * sizeof(int64_t);
}

}  // namespace strew::detail
