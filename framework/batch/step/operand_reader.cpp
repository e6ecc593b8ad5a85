#include "framework/batch/step/operand_reader.hpp"

#include <algorithm>

#include "framework/system/memory_limit.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

// A sliced operand is loaded with its original strides, since its layout is part of what a deck
// measures. If it exceeds both of these limits, it is packed instead to save memory.
constexpr int64_t most_bytes_with_gaps = int64_t{256} << 20;
constexpr int64_t most_places_per_element = 8;

/// The assumed chunk size of an unchunked source. Reading it costs little more than one element.
constexpr int64_t plain_chunk_bytes = int64_t{16} << 10;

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

std::string name_of_part(const JoinSource& join, const Operand& part) {
  if (const auto* const dataset = std::get_if<DatasetSource>(&part.source)) return dataset->name();
  if (const auto* const result = std::get_if<ResultSource>(&part.source)) return result->name;
  return text("entry ", &part - join.parts.data());
}

}  // namespace

Window adjusted(Window window, const Operand& operand) {
  for (const Adjustment& adjustment : operand.adjustments) {
    if (adjustment.slice) window = sliced(window, *adjustment.slice);
    if (adjustment.permute) window = permuted(window, *adjustment.permute);
    if (adjustment.expand) window = expanded(window, *adjustment.expand);
  }
  return window;
}

OperandReader::OperandReader(const Operand& operand, const TensorStore& store,
                             std::optional<DType> literal_type, bool is_part_of_join)
    : operand_(operand), store_(store), literal_type_(literal_type) {
  // A literal goes straight to the first type that is asked for, so that it rounds once.
  const auto typed = std::find_if(operand.adjustments.begin(), operand.adjustments.end(),
                                  [](const Adjustment& a) { return a.dtype.has_value(); });
  if (typed != operand.adjustments.end()) literal_type_ = typed->dtype;

  if (const auto* const source = std::get_if<DatasetSource>(&operand.source)) {
    open_dataset(*source, is_part_of_join);
  } else if (const auto* const result = std::get_if<ResultSource>(&operand.source)) {
    source_ = store.results.at(result->name).whole;
  } else if (const auto* const constant = std::get_if<Constant>(&operand.source)) {
    source_ = meta_tensor(constant->dtype, constant->shape);
    if (source_.size() > 0)
      filled_like(meta_tensor(constant->dtype, {}), constant->fill.value_or(0));
  } else if (const auto* const literal = std::get_if<Literal>(&operand.source)) {
    source_ = tensor_of(*literal, literal_type_.value_or(literal->dtype));
  } else {
    open_join(std::get<JoinSource>(operand.source));
  }
  const bool is_absent = std::holds_alternative<DatasetSource>(operand.source) && !dataset_;
  window_ = Window::onto(source_.shape());
  if (!is_absent) window_ = adjusted(window_, operand);
}

void OperandReader::open_dataset(const DatasetSource& source, bool is_part_of_join) {
  try {
    const Dataset& dataset = dataset_.emplace(source);
    source_ = meta_tensor(dataset.dtype(operand_.decoding), dataset.shape());
  } catch (const DatasetError& error) {
    if (!is_part_of_join || error.kind() != DatasetError::Kind::absent ||
        !gadget_counts_none(source))
      throw;
    source_ = meta_tensor(DType::float64, {0});
  }
}

void OperandReader::open_join(const JoinSource& join) {
  if (join.parts.empty()) throw DataError(text("no file matches ", join.pattern));
  // Literals take the type of the first other part that has rows.
  for (std::size_t i = 0; i < join.parts.size(); ++i) {
    if (join.parts[i].is_untyped()) continue;
    literal_type_ = joined_part(i).dtype();
    if (at_least_1d(joined_part(i).shape())[0] > 0) break;
  }
  if (!literal_type_) literal_type_ = operand_.natural_type();
  const auto one_row = [](Shape shape) { return shape[0] = 1, shape; };
  const Operand* model = nullptr;
  part_starts_ = {0};
  for (const Operand& part : join.parts) {
    const OperandReader& reader = joined_part(part_starts_.size() - 1);
    const ConstTensor rows = meta_tensor(reader.dtype(), at_least_1d(reader.shape()));
    // An empty part often has an arbitrary shape and type, so those are not checked.
    if (model == nullptr || (part_starts_.back() == 0 && rows.shape()[0] > 0)) {
      model = &part;
      source_ = rows;
    } else if (rows.shape()[0] > 0 && (rows.dtype() != source_.dtype() ||
                                       one_row(rows.shape()) != one_row(source_.shape()))) {
      reject("cannot join ", name_of_part(join, part), ", which is ", name_of(rows.dtype()), ' ',
             rows.shape(), ", to ", name_of_part(join, *model), ", which is ",
             name_of(source_.dtype()), ' ', source_.shape());
    }
    part_starts_.push_back(element_count({part_starts_.back() + rows.shape()[0]}));
    largest_part_bytes_ = std::max(largest_part_bytes_, bytes_spanned(rows));
  }
  Shape shape = source_.shape();
  shape[0] = part_starts_.back();
  source_ = meta_tensor(source_.dtype(), shape);
}

const OperandReader& OperandReader::joined_part(std::size_t number) const {
  const Operand& part = std::get<JoinSource>(operand_.source).parts[number];
  if (!open_part_ || &open_part_->operand_ != &part)
    open_part_ = std::make_shared<OperandReader>(part, store_, literal_type_, true);
  return *open_part_;
}

DType OperandReader::dtype() const {
  DType last = source_.dtype();
  for (const Adjustment& adjustment : operand_.adjustments) last = adjustment.dtype.value_or(last);
  return last;
}

ConstTensor OperandReader::layout() const {
  const Shape& shape = source_.shape();
  const ConstTensor view =
      window_within_box(shape, window_, layout_of(bounding_box(shape, window_)));
  return meta_tensor(dtype(), view.shape(), view.strides());
}

double OperandReader::bytes_to_load() const {
  const auto places = static_cast<double>(span_of(layout()).length);
  const auto bytes_as = [&](DType type) { return places * static_cast<double>(size_of(type)); };
  // During a conversion, both the original and the copy are in memory.
  double bytes =
      std::holds_alternative<ResultSource>(operand_.source) ? 0 : bytes_as(source_.dtype());
  if (part_starts_.size() > 2) bytes += std::min(bytes, largest_part_bytes_);
  return bytes + (dtype() != source_.dtype() ? bytes_as(dtype()) : 0);
}

/// A meta tensor with the layout that the box will have once it is loaded.
ConstTensor OperandReader::layout_of(const Box& box) const {
  const ConstTensor spaced =
      meta_tensor(source_.dtype(), box.count, strides_in(box, at_least_1d(source_.strides())));
  const int64_t places = span_of(spaced).length;
  const int64_t bytes = places * size_of(source_.dtype());
  static const int64_t affordable = host_memory_limit() / 4;
  const bool keeps_strides =
      part_starts_.empty() && bytes <= affordable &&
      (bytes <= most_bytes_with_gaps || places <= most_places_per_element * spaced.size());
  return keeps_strides ? spaced : meta_tensor(source_.dtype(), box.count);
}

ConstTensor OperandReader::read(const Reading& reading, const Window& part,
                                bool keeps_strides) const {
  if (std::holds_alternative<Literal>(operand_.source)) return apply_window(source_, part);
  const Box box = bounding_box(source_.shape(), part);
  const ConstTensor layout =
      keeps_strides ? layout_of(box) : meta_tensor(source_.dtype(), box.count);
  const auto read_box = [&]() -> ConstTensor {
    if (dataset_) return dataset_->read(box, operand_.decoding, !is_row_major(layout));
    if (const auto* const constant = std::get_if<Constant>(&operand_.source))
      return filled_like(layout, constant->fill.value_or(0));
    if (const auto* const result = std::get_if<ResultSource>(&operand_.source))
      return fetch_box(reading.context, reading.ranks, store_.results.at(result->name), box);
    return read_joined(reading, box);
  };
  return window_within_box(source_.shape(), part, read_box());
}

ConstTensor OperandReader::read(const Reading& reading, const Box& box) const {
  ConstTensor values = Runtime::of(reading.context)
                           .in_memory(read(reading, boxed(window_, box), false), Memory::host);
  for (const Adjustment& adjustment : operand_.adjustments)
    values = converted(values, adjustment.dtype.value_or(values.dtype()), box.start[0]);
  return values;
}

ConstTensor OperandReader::read_joined(const Reading& reading, const Box& box) const {
  Tensor joined = allocate("strew::joined", source_.dtype(), box.count);
  const bool is_collective = reading.ranks.size() > 1;  // then every rank visits every part
  const auto after = std::upper_bound(part_starts_.begin(), part_starts_.end(), box.start[0]);
  auto number = static_cast<std::size_t>(is_collective ? 0 : after - part_starts_.begin() - 1);
  for (int64_t done = 0; number + 1 < part_starts_.size(); ++number) {
    if (!is_collective && done == box.count[0]) break;
    const RowRange rows{part_starts_[number], part_starts_[number + 1]};
    const Box within = part_in(box, rows);
    if (rows.first == rows.last || (!is_collective && within.count[0] == 0)) continue;
    ConstTensor values = joined_part(number).read(reading, within);
    if (!is_collective && within.count == box.count) return packed(values);
    copy_on_host(restrided(joined, within.count, joined.strides(), done * joined.strides()[0]),
                 values);
    done += within.count[0];
  }
  return joined;
}

RowRange OperandReader::source_chunk_around(int dim, int64_t position) const {
  if (!part_starts_.empty()) {
    const auto start =
        std::upper_bound(part_starts_.begin(), part_starts_.end(), dim == 0 ? position : 0) - 1;
    const int64_t shift = dim == 0 ? *start : 0;
    const RowRange chunk = joined_part(static_cast<std::size_t>(start - part_starts_.begin()))
                               .chunk_around(dim, position - shift);
    return {chunk.first + shift, chunk.last + shift};
  }
  const Shape chunk = dataset_ ? dataset_->chunk() : Shape{};
  const int64_t length =
      dim < chunk.rank()
          ? chunk[dim]
          : divide_up(plain_chunk_bytes, source_.strides()[dim] * size_of(source_.dtype()));
  return {position / length * length, (position / length + 1) * length};
}

RowRange OperandReader::chunk_around(int dim, int64_t position) const {
  const int64_t extent = at_least_1d(shape())[dim];
  if (extent <= 1 || window_.strides[dim] == 0 || element_count(shape()) == 0) return {0, extent};
  const int along = dimension_with(source_.strides(), window_.strides[dim]);
  const int64_t step = window_.strides[dim] / source_.strides()[along];
  const int64_t at = coordinates(source_.shape(), window_.offset)[along] + position * step;
  const RowRange chunk = source_chunk_around(along, at);
  const int64_t below = (at - chunk.first) / std::abs(step);
  const int64_t above = (chunk.last - 1 - at) / std::abs(step);
  return {max(position - (step > 0 ? below : above), 0),
          min(position + (step > 0 ? above : below) + 1, extent)};
}

}  // namespace strew::detail
