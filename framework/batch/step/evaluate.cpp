#include "framework/batch/step/evaluate.hpp"

#include <algorithm>

#include "framework/core/host_tensor.hpp"
#include "framework/core/names.hpp"
#include "framework/core/text.hpp"
#include "framework/system/memory_limit.hpp"

namespace strew::detail {
namespace {

// A sliced operand is loaded with its original strides, since its layout is part of what a deck
// measures. If it exceeds both of these limits, it is packed instead to save memory.
constexpr int64_t most_bytes_with_gaps = int64_t{256} << 20;
constexpr int64_t most_places_per_element = 8;

void store_value(const Tensor& tensor, int64_t position, const Scalar& value) {
  if (!store_element(tensor.dtype(), address_at(tensor, position), value)) {
    throw ArgumentError(text("the value ", value, " does not fit ", name_of(tensor.dtype())));
  }
}

Tensor tensor_of(const Literal& literal, DType dtype) {
  Tensor tensor = allocate("strew::literal", dtype, literal.shape);
  int64_t position = 0;
  for (const Scalar& value : literal.values) store_value(tensor, position++, value);
  return tensor;
}

Tensor filled_like(const ConstTensor& model, const Scalar& value) {
  Tensor tensor = allocate_like("strew::constant", model, Memory::host);
  const int64_t length = span_of(tensor).length;
  if (length > 0) store_value(tensor, 0, value);
  for (int64_t filled = 1; filled < length; filled *= 2) {
    copy_bytes(address_at(tensor, filled), tensor.data(),
               min(filled, length - filled) * size_of(tensor.dtype()));
  }
  return tensor;
}

/// The last type that the operand asks for.
DType final_type(const Operand& operand, DType dtype) {
  for (const Adjustment& adjustment : operand.adjustments) dtype = adjustment.dtype.value_or(dtype);
  return dtype;
}

bool is_view(const Operand& operand) {
  return std::any_of(operand.adjustments.begin(), operand.adjustments.end(),
                     [](const Adjustment& a) { return a.slice || a.permute || a.expand; });
}

Window adjusted(Window window, const Operand& operand) {
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.slice) window = sliced(window, *adjustment.slice);
    if (adjustment.permute) window = permuted(window, *adjustment.permute);
    if (adjustment.expand) window = expanded(window, *adjustment.expand);
  }
  return window;
}

/// What an operand is made from, before its adjustments.
struct Origin {
  Origin(const Operand& operand, const TensorStore& store, std::optional<DType> literal_type) {
    if (const auto* const source = std::get_if<DatasetSource>(&operand.source)) {
      dataset.emplace(*source);
      const bool decodes = operand.decodes.value_or(false);
      whole = meta_tensor(decodes ? dataset->packing().decoded_type() : dataset->dtype(),
                          dataset->shape());
    } else if (const auto* const result = std::get_if<ResultSource>(&operand.source)) {
      sharded = &store.results.at(result->name);
      whole = sharded->whole;
    } else if (const auto* const constant = std::get_if<Constant>(&operand.source)) {
      whole = meta_tensor(constant->dtype, constant->shape);
      fill = constant->fill;
      if (whole.size() > 0) filled_like(meta_tensor(constant->dtype, {}), *fill);
    } else {
      // A literal goes straight to the first type that is asked for, so that it rounds once.
      const auto typed = std::find_if(operand.adjustments.begin(), operand.adjustments.end(),
                                      [](const Adjustment& a) { return a.dtype.has_value(); });
      if (typed != operand.adjustments.end()) literal_type = typed->dtype;
      const auto& literal = std::get<Literal>(operand.source);
      whole = tensor_of(literal, literal_type.value_or(literal.dtype));
    }
  }

  [[nodiscard]] bool is_literal() const { return !dataset && sharded == nullptr && !fill; }

  /// A meta tensor with the layout that the box will have once it is loaded.
  [[nodiscard]] ConstTensor layout_of(const Box& box) const {
    const ConstTensor spaced =
        meta_tensor(whole.dtype(), box.count, strides_in(box, at_least_1d(whole.strides())));
    const int64_t places = span_of(spaced).length;
    const int64_t bytes = places * size_of(whole.dtype());
    static const int64_t affordable = host_memory_limit() / 4;
    const bool keeps_strides =
        bytes <= affordable &&
        (bytes <= most_bytes_with_gaps || places <= most_places_per_element * spaced.size());
    return keeps_strides ? spaced : meta_tensor(whole.dtype(), box.count);
  }

  ConstTensor whole;  ///< a meta tensor, except for a literal, which has its values
  std::optional<Dataset> dataset;
  const ShardedTensor* sharded = nullptr;
  std::optional<Scalar> fill;
};

/// The operand's source in the store, if this rank's part of it is all that is needed; else null.
const ShardedTensor* stored_part(const Operand& operand, const TensorStore& store,
                                 Sharding sharding) {
  const ShardedTensor* sharded = nullptr;
  if (const auto* const result = std::get_if<ResultSource>(&operand.source)) {
    sharded = &store.results.at(result->name);
  } else if (const auto* const source = std::get_if<DatasetSource>(&operand.source)) {
    if (const auto found = store.datasets.find(*source);
        found != store.datasets.end() && !operand.decodes.value_or(false)) {
      sharded = &found->second;
    }
  }
  const bool is_enough = sharded != nullptr && sharded->sharding == sharding &&
                         (sharding != Sharding::even || !is_view(operand));
  return is_enough ? sharded : nullptr;
}

ConstTensor read_operand(Ranks& ranks, const Operand& operand, const Dataset& dataset,
                         const Box& box, bool keeps_strides, std::set<std::string>& warnings) {
  const std::string name = std::get<DatasetSource>(operand.source).name();
  if (!dataset.warning().empty()) warnings.insert(text(name, ": ", dataset.warning()));
  ConstTensor stored = dataset.read(box, keeps_strides);
  const Packing& packing = dataset.packing();
  if (operand.decodes) return *operand.decodes ? packing.decoded(stored) : stored;
  if (packing.description().empty()) return stored;
  const std::vector<int> changes = ranks.allgather<int>(packing.changes(stored));
  if (std::count(changes.begin(), changes.end(), 1) > 0) {
    warnings.insert(
        text(name, ": its values are read as stored, without ", packing.description(),
             "; { from = ..., decode = true } applies that, and decode = false is silent"));
  }
  return stored;
}

/// The operand after its slice, permute and expand, but before any conversion of type.
ShardedTensor view_of(Context& context, Ranks& ranks, const Operand& operand,
                      const TensorStore& store, Sharding sharding, std::set<std::string>& warnings,
                      std::optional<DType> literal_type) {
  const ShardedTensor* const sharded = stored_part(operand, store, sharding);
  const auto origin =
      sharded != nullptr ? std::nullopt : std::make_optional<Origin>(operand, store, literal_type);
  const ConstTensor& source = origin ? origin->whole : sharded->whole;
  const Window whole = adjusted(Window::onto(source.shape()), operand);
  const Window mine = some_rows(whole, rows_for(ranks, sharding, whole.shape));
  ShardedTensor view{meta_tensor(source.dtype(), whole.shape), sharding};
  if (sharded != nullptr) {
    const ConstTensor& part = sharded->part;
    view.part = sharding == Sharding::first_rank && !ranks.is_first()
                    ? meta_tensor(source.dtype(), mine.shape)
                    : apply_window(part, adjusted({part.shape(), part.strides()}, operand));
    return view;
  }
  if (origin->is_literal()) {
    view.part = apply_window(source, mine);
    return view;
  }
  const Box box = bounding_box(source.shape(), mine);
  // Sharded operands are packed: with the original strides, one rank's rows of a transposed table
  // would span all of it.
  const ConstTensor layout =
      sharding == Sharding::even ? meta_tensor(source.dtype(), box.count) : origin->layout_of(box);
  view.part = window_within_box(source.shape(), mine,
                                origin->dataset ? read_operand(ranks, operand, *origin->dataset,
                                                               box, !is_row_major(layout), warnings)
                                : origin->fill  ? filled_like(layout, *origin->fill)
                                                : fetch_box(context, ranks, *origin->sharded, box));
  return view;
}

}  // namespace

OperandLayout operand_layout(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type) {
  const Origin origin(operand, store, literal_type);
  const Shape& shape = origin.whole.shape();
  const Window window = adjusted(Window::onto(shape), operand);
  const ConstTensor view =
      window_within_box(shape, window, origin.layout_of(bounding_box(shape, window)));
  const DType dtype = final_type(operand, view.dtype());
  const bool is_new = origin.sharded == nullptr || dtype != view.dtype();
  return {meta_tensor(dtype, view.shape(), view.strides()),
          is_new ? static_cast<double>(span_of(view).length * size_of(dtype)) : 0};
}

ShardedTensor evaluate(Context& context, Ranks& ranks, const Operand& operand,
                       const TensorStore& store, Sharding sharding, std::set<std::string>& warnings,
                       std::optional<DType> literal_type) {
  ShardedTensor sharded = view_of(context, ranks, operand, store, sharding, warnings, literal_type);
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.dtype)
      sharded = converted(Runtime::of(context), ranks, sharded, *adjustment.dtype);
  }
  return sharded;
}

}  // namespace strew::detail
