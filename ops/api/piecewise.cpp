#include "strew/piecewise.hpp"

#include "ops/core/host_tensor.hpp"
#include "ops/kernels/reduce/piecewise.hpp"
#include "ops/lowering/lowering.hpp"

namespace strew {

using namespace detail;

namespace {

constexpr const char* piecewise_name = "index_reduce";

/// For a row-major table, and a row-major source.
ScatterProblem problem_for(const ConstTensor& table, const ScatterOptions& options) {
  if (table.rank() == 0) reject("input is a scalar, but must have rows");
  if (options.winners.tensor() || options.strategy != Strategy::automatic)
    reject("a source in pieces takes neither winners nor a strategy");
  const Reduce reduce = options.reduce.value_or(Reduce::sum);
  check_reduction(table.dtype(), reduce, options.order);
  const int64_t width = row_major_strides(table.shape())[0] * min(table.size(), 1);
  return {{.list = {0, {.dense = width}},
           .columns = {width, {1, 1}},
           .keys = {.extent = table.shape()[0], .bounds = options.bounds.value_or(Bounds::strict)},
           .key_stride = width,
           .dtype = table.dtype()},
          const_cast<void*>(table.data()),
          nullptr,
          reduce,
          options.include_self ? InitialValue::self : InitialValue::none,
          false,
          sums_exactly(table.dtype(), reduce, options.order)};
}

}  // namespace

struct PiecewiseReduction::State {
  Context& context;
  Tensor input;
  ConstTensor table{};                         ///< `input`, or a row-major copy
  std::unique_ptr<OpenReduction> reduction{};  ///< null once it is finished
  int64_t rows_added = 0;                      ///< along dimension 0, for messages

  [[nodiscard]] OpenReduction& unfinished() const {
    if (reduction == nullptr) reject("the reduction is finished already");
    return *reduction;
  }
};

PiecewiseReduction::PiecewiseReduction(Context& context, const Tensor& input,
                                       const ScatterOptions& options)
    : state_(std::make_unique<State>(State{context, input})) {
  as_operator(piecewise_name, [&] {
    const Runtime& runtime = Runtime::of(context);
    if (!runtime.is_on_host()) reject("a source in pieces needs a context that runs on the host");
    const Call call(context, input, "input");
    state_->table = packed(input);
    state_->reduction = OpenReduction::of(runtime, problem_for(state_->table, options));
  });
}

PiecewiseReduction::PiecewiseReduction(PiecewiseReduction&&) noexcept = default;
PiecewiseReduction& PiecewiseReduction::operator=(PiecewiseReduction&&) noexcept = default;
PiecewiseReduction::~PiecewiseReduction() = default;

double PiecewiseReduction::bytes_needed(const ConstTensor& input, const ScatterOptions& options,
                                        int64_t indices) {
  return OpenReduction::bytes_needed(problem_for(input, options), indices);
}

void PiecewiseReduction::add(const Index& index, const ConstTensor& src,
                             const std::function<void()>& meanwhile) {
  State& state = *state_;
  const Shape& shape = state.input.shape();
  const ConstTensor& given = index.values();
  ConstTensor keys;
  ConstTensor rows;
  as_operator(piecewise_name, [&] {
    std::ignore = state.unfinished();
    Call call(state.context);
    call.has_type_of(state.input, "input");
    keys = packed(call.source(index, {}).values());
    require_integers(keys, {});
    rows = call.values(src, "src");
    if (src.rank() > 0) require_shape(src, "src", shape_of_slices(shape, 0, given.shape()));
    const Shape row = shape_of_slices(shape, 0, {});
    rows = packed(src.rank() > 0 ? rows : restrided(rows, row, filled_shape(row.rank(), 0)));
  });
  // What `meanwhile` throws is not this operator's error.
  OpenReduction& reduction = state.unfinished();
  KeyList list{reduction.problem().keys, 0, 1, keys.size()};
  list.reader.data = keys.data();
  list.reader.dtype = keys.dtype();
  list.reader.base = index.base();
  if (const auto bad = reduction.add({list, rows.data(), src.rank() == 0}, meanwhile)) {
    IndexedAxis axis{{keys, index.base()}, {}, 0, {}, shape[0]};
    axis.first_row = state.rows_added;
    as_operator(piecewise_name, [&] {
      report_bad_index(Runtime::of(state.context), axis, *bad, list.reader.bounds);
    });
  }
  state.rows_added += given.rank() > 0 ? given.shape()[0] : 1;
}

bool PiecewiseReduction::finish() {
  return as_operator(piecewise_name, [&] {
    state_->rows_added = 0;
    if (!state_->unfinished().finish()) return false;
    state_->reduction.reset();
    if (state_->table.data() != state_->input.data()) copy_on_host(state_->input, state_->table);
    return true;
  });
}

}  // namespace strew
