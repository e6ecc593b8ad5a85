#include "strew/piecewise.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/host_tensor.hpp"
#include "ops/kernels/reduce/piecewise.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/fused_indices.hpp"

namespace strew {

using namespace detail;

namespace {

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
          nullptr,
          nullptr,
          reduce,
          options.include_self ? InitialValue::self : InitialValue::none,
          false,
          sums_exactly(table.dtype(), reduce, options.order)};
}

}  // namespace

struct PiecewiseReduction::State {
  const char* name;
  Context& context;
  Tensor input;
  ConstTensor table{};                         ///< `input`, or a row-major copy
  std::unique_ptr<OpenReduction> reduction{};  ///< null once it is finished
  std::vector<int64_t> offsets{};              ///< empty if pieces come with an index
  int64_t rows_added = 0;                      ///< along dimension 0

  void open(const ScatterOptions& options, bool clears) {
    as_operator(name, [&] {
      const Runtime& runtime = Runtime::of(context);
      if (!runtime.is_on_host()) reject("a source in pieces needs a context that runs on the host");
      const Call call(context, input, "input");
      ScatterProblem problem = problem_for(input, options);
      if (clears) fill_with_zeros(runtime, input);
      table = packed(input);
      problem.table = const_cast<void*>(table.data());
      reduction = OpenReduction::of(runtime, problem);
    });
  }

  void require_unfinished() const {
    if (reduction == nullptr) reject("the reduction is finished already");
  }

  /// `src` with a packed row for each element of `list`, or one row if it is a scalar.
  [[nodiscard]] ConstTensor checked_rows(const ConstTensor& src, const Shape& list) const {
    require_unfinished();
    Call call(context);
    call.has_type_of(input, "input");
    std::ignore = call.values(src, "src");
    if (src.rank() > 0) {
      require_shape(src, "src", shape_of_slices(input.shape(), 0, list));
      return packed(src);
    }
    const Shape row = shape_of_slices(input.shape(), 0, {});
    return packed(restrided(src, row, filled_shape(row.rank(), 0)));
  }
};

PiecewiseReduction::PiecewiseReduction(Context& context, const Tensor& input,
                                       const ScatterOptions& options)
    : state_(std::make_unique<State>(State{"index_reduce", context, input})) {
  state_->open(options, false);
}

PiecewiseReduction::PiecewiseReduction(Context& context, const Tensor& result, const Index& offsets,
                                       int64_t rows, const ScatterOptions& options)
    : state_(std::make_unique<State>(State{"segment_reduce", context, result})) {
  state_->offsets = host_offsets(context, offsets, rows);
  const int64_t segments = std::ssize(state_->offsets) - 1;
  if (result.rank() == 0 || result.shape()[0] != segments)
    reject("segment_reduce: offsets describes ", segments, " segments, but result has shape ",
           result.shape());
  ScatterOptions without_own = options;
  without_own.include_self = false;
  state_->open(without_own, true);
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
  const ConstTensor& given = index.values();
  ConstTensor keys;
  const ConstTensor rows = as_operator(state.name, [&] {
    if (!state.offsets.empty()) reject("it has offsets, so its pieces have no index");
    require_integers(given, {});
    std::ignore = Call(state.context).source(index, {});
    keys = packed(given);
    return state.checked_rows(src, given.shape());
  });
  // This runs outside `as_operator`, so that errors from `meanwhile` do not get the operator's
  // name.
  OpenReduction& reduction = *state.reduction;
  KeyList list{reduction.problem().keys, 0, 1, keys.size()};
  list.reader.data = keys.data();
  list.reader.dtype = keys.dtype();
  list.reader.base = index.base();
  if (const auto bad = reduction.add({list, rows.data(), src.rank() == 0}, meanwhile)) {
    IndexedAxis axis{{keys, index.base()}, {}, 0, {}, list.reader.extent};
    axis.first_row = state.rows_added;
    as_operator(state.name, [&] {
      report_bad_index(Runtime::of(state.context), axis, *bad, list.reader.bounds);
    });
  }
  state.rows_added += given.rank() > 0 ? given.shape()[0] : 1;
}

void PiecewiseReduction::add_rows(const ConstTensor& src, const std::function<void()>& meanwhile) {
  State& state = *state_;
  const ConstTensor rows = as_operator(state.name, [&] {
    if (state.offsets.empty()) reject("it has no offsets, so its pieces need an index");
    if (src.rank() == 0) reject("src is a scalar, but must have rows");
    if (src.shape()[0] > state.offsets.back() - state.rows_added)
      reject("the pieces have more than the ", state.offsets.back(), " rows of offsets");
    return state.checked_rows(src, {src.shape()[0]});
  });
  const int64_t first = state.rows_added;
  state.rows_added += src.shape()[0];
  state.reduction->add_segments(state.offsets, {first, state.rows_added}, rows.data(), meanwhile);
}

bool PiecewiseReduction::finish() {
  return as_operator(state_->name, [&] {
    state_->require_unfinished();
    if (!state_->offsets.empty() && state_->rows_added != state_->offsets.back())
      reject("the pieces have ", state_->rows_added, " rows, but offsets ends with ",
             state_->offsets.back());
    state_->rows_added = 0;
    if (!state_->reduction->finish()) return false;
    state_->reduction.reset();
    if (state_->table.data() != state_->input.data()) copy_on_host(state_->input, state_->table);
    return true;
  });
}

}  // namespace strew
