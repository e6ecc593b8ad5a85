// A reduction whose source and index are read block by block.

#include "framework/batch/operators/step_helpers.hpp"
#include "framework/batch/step/arguments.hpp"
#include "framework/batch/step/out_of_core.hpp"
#include "ops/core/host_tensor.hpp"
#include "strew/piecewise.hpp"

namespace strew::detail {
namespace {

/// Reads the rows of one operand in order. Blocks end on its HDF5 chunk boundaries, so that no
/// chunk is decompressed twice.
class RowStream {
 public:
  RowStream(const PartialRead& read, std::string key, const Operand& operand,
            const ConstTensor& given)
      : read_(read), key_(std::move(key)), model_(given) {
    if (read.plan.left_in_files.contains(key_)) {
      reader_.emplace(operand, read.store,
                      key_ == "src" ? std::optional(given.dtype()) : std::nullopt);
    } else {
      model_ = Runtime::of(read.reading.context).in_memory(given, Memory::host);
    }
  }

  /// Loads the block that holds this row, if necessary, and returns the block's end.
  int64_t load(int64_t row) {
    if (model_.rank() == 0) return INT64_MAX;
    if (row >= rows_.first && row < rows_.last) return rows_.last;
    const Shape& shape = model_.shape();
    const int64_t row_bytes = max(model_.size() / shape[0] * size_of(model_.dtype()), 1);
    const auto end_after = [&](int64_t bytes) {
      return min(row + max(bytes / row_bytes, 1), shape[0]);
    };
    rows_ = {row, end_after(read_.plan.block_bytes)};
    block_ = {};
    if (!reader_) {
      block_ = packed(apply_window(model_, some_rows({shape, model_.strides()}, rows_)));
      return rows_.last;
    }
    rows_.last =
        min(reader_->chunk_around(0, rows_.last - 1).last, end_after(read_.plan.most_block_bytes));
    block_ = with_operand_name(key_, [&] {
      return packed(
          converted(reader_->read(read_.reading, slab_of(shape, 0, rows_)), model_.dtype(), row));
    });
    return rows_.last;
  }

  /// Packed rows of the loaded block. A scalar stands for any rows.
  [[nodiscard]] ConstTensor part(const RowRange& rows) const {
    if (model_.rank() == 0) return model_;
    return apply_window(block_, some_rows(Window::onto(block_.shape()),
                                          {rows.first - rows_.first, rows.last - rows_.first}));
  }

 private:
  const PartialRead& read_;
  std::string key_;
  ConstTensor model_;  ///< the operand or, if it is read from files, a meta tensor
  std::optional<OperandReader> reader_;
  RowRange rows_;
  ConstTensor block_;
};

class StreamedReduction {
 public:
  StreamedReduction(const PartialRead& read, const Arguments& arguments)
      : read_(read),
        arguments_(arguments),
        given_index_(arguments.indices.front().value()),
        src_(read, "src", read.step.values.at("src"), src_of(arguments)) {
    if (read.step.op->name == "index_reduce") {
      index_.emplace(read, "index", *read.step.indices.front().operand, given_index_.values());
      rows_ = given_index_.values().shape()[0];
    } else {
      rows_ = src_of(arguments).shape()[0];
    }
  }

  void reduce_into(const Tensor& table) {
    std::optional<Context> on_host;
    if (on_gpu) on_host = Runtime::host_context();
    Context& context = on_host ? *on_host : read_.reading.context;
    const ScatterOptions options = piecewise_options(read_.step, arguments_.options);
    const int base = given_index_.base();
    const auto offsets = [&] {
      return Index(
          Runtime::of(read_.reading.context).in_memory(given_index_.values(), Memory::host), base);
    };
    PiecewiseReduction reduction =
        index_ ? PiecewiseReduction(context, table, options)
               : PiecewiseReduction(context, table, offsets(), rows_, options);
    keep_freed_blocks();
    do {
      for (Block next = block_from(0); next.rows.first < rows_;) {
        const Block now = next;
        const auto read_next = [&] { next = block_from(now.rows.last); };
        index_ ? reduction.add({now.index, base}, now.src, read_next)
               : reduction.add_rows(now.src, read_next);
        read_.progress.done_fraction(static_cast<double>(now.rows.last) /
                                     static_cast<double>(rows_));
      }
    } while (!reduction.finish());
  }

 private:
  struct Block {
    RowRange rows;
    ConstTensor src{};
    ConstTensor index{};
  };

  Block block_from(int64_t first) {
    if (first == rows_) return {{first, first}};
    const RowRange rows{first, min(src_.load(first), index_ ? index_->load(first) : rows_)};
    return {rows, src_.part(rows), index_ ? index_->part(rows) : ConstTensor{}};
  }

  const PartialRead& read_;
  const Arguments& arguments_;
  const Index& given_index_;
  RowStream src_;
  std::optional<RowStream> index_;
  int64_t rows_ = 0;
};

}  // namespace

Prepared streamed_reduction(const PartialRead& read, const Arguments& arguments) {
  Context& context = read.reading.context;
  context.release_workspace();
  const ConstTensor& src = src_of(arguments);
  const bool has_input = arguments.values.contains("input");
  const Tensor result =
      new_result(context, src.dtype(),
                 has_input ? input_of(arguments).shape()
                           : segment_reduce_shape(src, *arguments.indices.front()));
  Prepared step{{result}};
  step.run = [=, &context, &arguments] {
    Runtime& runtime = Runtime::of(context);
    const Tensor table =
        on_gpu ? allocate("strew::result", result.dtype(), result.shape()) : result;
    if (has_input) copy_on_host(table, runtime.in_memory(input_of(arguments), Memory::host));
    StreamedReduction(read, arguments).reduce_into(table);
    if (on_gpu) runtime.copy_span(result, table);
    const ConstTensor& index = arguments.indices.front()->values();
    runtime.decision = {"piecewise", "RangePolicy",
                        "the operands do not fit in memory, so they are read block by block",
                        src.size() * size_of(src.dtype()) + index.size() * size_of(index.dtype())};
  };
  return step;
}

}  // namespace strew::detail
