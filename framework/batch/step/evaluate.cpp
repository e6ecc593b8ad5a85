#include "framework/batch/step/evaluate.hpp"

#include <algorithm>

namespace strew::detail {
namespace {

bool is_view(const Operand& operand) {
  return std::any_of(operand.adjustments.begin(), operand.adjustments.end(),
                     [](const Adjustment& a) { return a.slice || a.permute || a.expand; });
}

/// The operand's source in the store, if it can be used without communication; else null.
const ShardedTensor* stored_part(const Operand& operand, const TensorStore& store,
                                 Sharding sharding) {
  const ShardedTensor* sharded = nullptr;
  if (const auto* const result = std::get_if<ResultSource>(&operand.source)) {
    sharded = &store.results.at(result->name);
  } else if (const auto* const source = std::get_if<DatasetSource>(&operand.source)) {
    if (const auto found = store.datasets.find(*source);
        found != store.datasets.end() && operand.decoding == Decoding::usual) {
      sharded = &found->second;
    }
  }
  const bool is_enough = sharded != nullptr && sharded->sharding == sharding &&
                         (sharding != Sharding::even || !is_view(operand));
  return is_enough ? sharded : nullptr;
}

/// The operand after its slice, permute and expand, but before any conversion of type.
ShardedTensor view_of(const Reading& reading, const Operand& operand, const TensorStore& store,
                      Sharding sharding, std::optional<DType> literal_type) {
  const auto my_rows = [&](const Window& whole) {
    return some_rows(whole, rows_for(reading.ranks, sharding, whole.shape));
  };
  if (const ShardedTensor* const sharded = stored_part(operand, store, sharding)) {
    const ConstTensor& part = sharded->part;
    const DType dtype = sharded->whole.dtype();
    const Window whole = adjusted(Window::onto(sharded->whole.shape()), operand);
    return {meta_tensor(dtype, whole.shape), sharding,
            sharding == Sharding::first_rank && !reading.ranks.is_first()
                ? meta_tensor(dtype, my_rows(whole).shape)
                : apply_window(part, adjusted({part.shape(), part.strides()}, operand))};
  }
  // Sharded operands are packed: with the original strides, one rank's rows of a transposed table
  // would span the memory of the whole table.
  const OperandReader reader(operand, store, literal_type);
  return {meta_tensor(reader.source_type(), reader.shape()), sharding,
          reader.read(reading, my_rows(reader.window()), sharding != Sharding::even)};
}

}  // namespace

OperandLayout operand_layout(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type) {
  const OperandReader reader(operand, store, literal_type);
  return {reader.layout(), reader.bytes_to_load()};
}

ShardedTensor evaluate(const Reading& reading, const Operand& operand, const TensorStore& store,
                       Sharding sharding, std::optional<DType> literal_type) {
  ShardedTensor sharded = view_of(reading, operand, store, sharding, literal_type);
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.dtype)
      sharded = converted(Runtime::of(reading.context), reading.ranks, sharded, *adjustment.dtype);
  }
  return sharded;
}

}  // namespace strew::detail
