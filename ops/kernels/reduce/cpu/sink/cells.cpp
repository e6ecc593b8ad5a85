// What a sink does with its cells, besides adding segments to them.

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/reduce/cpu/side_by_side.hpp"
#include "ops/kernels/reduce/cpu/sink/row_arithmetic.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

template <class R>
struct Cells {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  using OpenRuns = fixed_order::OpenRuns<R, int64_t>;

  STREW_INLINE static Value& element(StridedRows table, int64_t row, int64_t column) {
    return static_cast<Value*>(table.first)[row * table.row_step + column * table.column_step];
  }

  STREW_INLINE static Acc cell_of([[maybe_unused]] const R& op, Value value) {
    if constexpr (has_wider_cells<R>) {
      return op.load(value);
    } else {
      return value;
    }
  }

  static void start(const RowUpdate& update, void* to, StridedRows table, int64_t count,
                    InitialValue own) {
    const R op = reducer_of<R>(update);
    const int64_t width = update.rows.width;
    auto* const cells = static_cast<Acc*>(to);
    const Acc first = own == InitialValue::zero ? as_cell(op, op.load(Value{})) : empty_cell(op);
    if (has_counted_cells<R> && update.are_counted) {
      auto* const counted = static_cast<CountedCell<Acc>*>(to);
      const std::uint32_t room = own == InitialValue::none ? run_length : run_length - 1;
      if (own != InitialValue::self)
        return void(std::fill_n(counted, count, CountedCell<Acc>{first, room}));
      for (int64_t row = 0; row < count; ++row) {
        counted[row].cell = cell_of(op, element(table, row, 0));
        counted[row].room = room;
      }
    } else if (own != InitialValue::self) {
      std::fill_n(cells, count * width, first);
    } else if constexpr (has_wider_cells<R>) {
      for (int64_t row = 0; row < count; ++row) {
        for (int64_t c = 0; c < width; ++c)
          cells[row * width + c] = op.load(element(table, row, c));
      }
    } else {
      copy_rows({cells, width, 1}, table, count, width, sizeof(Value));
    }
  }

  static void fold_rows(const RowUpdate& update, void* to, const void* source, int64_t count) {
    const R op = reducer_of<R>(update);
    const int64_t width = update.rows.width;
    auto* const cells = static_cast<Acc*>(to);
    const auto* const items = static_cast<const Value*>(source);
    if (width == 1) {
      Acc result = from_cell(op, *cells);  // in a register
      for (int64_t i = 0; i < count; ++i) result = R::combine(result, op.load(items[i]));
      *cells = as_cell(op, result);
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t c = 0; c < width; ++c) cells[c] = combined(op, cells[c], items[i * width + c]);
    }
  }

  static void fold_runs(const RowUpdate& update, void* cells, const void* source) {
    const R op = reducer_of<R>(update);
    constexpr int runs = threshold::runs_side_by_side;
    const auto* const first = static_cast<const Value*>(source);
    const Value* starts[runs];
    for (int run = 0; run < runs; ++run) starts[run] = first + run * run_length;
    Acc results[runs];
    fold_side_by_side(op, starts, results);
    for (int run = 0; run < runs; ++run) static_cast<Acc*>(cells)[run] = as_cell(op, results[run]);
  }

  static void carry(const RowUpdate& update, void* open_runs, void* cells, int64_t length) {
    const R op = reducer_of<R>(update);
    STREW_NO_UNROLL
    for (int64_t c = 0; c < update.rows.width; ++c) {
      const Acc full = std::exchange(static_cast<Acc*>(cells)[c], empty_cell(op));
      static_cast<OpenRuns*>(open_runs)[c].carry(from_cell(op, full), length);
    }
  }

  static void finish_short(const RowUpdate& update, StridedRows table, const void* from,
                           const std::uint32_t* counters, int64_t count, std::uint32_t least) {
    const R op = reducer_of<R>(update);
    const auto* const cells = static_cast<const Acc*>(from);
    const int64_t width = update.rows.width;
    if (has_counted_cells<R> && update.are_counted) {
      const auto* const counted = static_cast<const CountedCell<Acc>*>(from);
      auto* const elements = static_cast<Value*>(table.first);
      const auto finish = [&](int64_t step) STREW_LAMBDA {
        STREW_SIMD
        for (int64_t row = 0; row < count; ++row) {
          const Acc result = from_cell(op, counted[row].cell);
          const std::uint32_t length = std::uint32_t{run_length} - counted[row].room;
          if (length > least) elements[row * step] = op.finish(result, length);
        }
      };
      return table.row_step == 1 ? finish(1) : finish(table.row_step);
    }
    constexpr int most = R::has_fast_kernels ? threshold::narrow_scatter_width : 1;
    with_constant_width<most>(width, [&](auto constant) STREW_LAMBDA {
      const int64_t columns = constant != dynamic_width ? constant : width;
      for (int64_t row = 0; row < count; ++row) {
        const int64_t length = run_length - counters[row];
        if (length <= least) continue;
        for (int64_t c = 0; c < columns; ++c)
          element(table, row, c) = op.finish(from_cell(op, cells[row * columns + c]), length);
      }
    });
  }

  static void finish_long(const RowUpdate& update, StridedRows table, const void* open_runs,
                          const void* cells, int64_t length) {
    const R op = reducer_of<R>(update);
    STREW_NO_UNROLL
    for (int64_t c = 0; c < update.rows.width; ++c) {
      const Acc last_run = from_cell(op, static_cast<const Acc*>(cells)[c]);
      element(table, 0, c) =
          op.finish(static_cast<const OpenRuns*>(open_runs)[c].total(last_run, length), length);
    }
  }
};

}  // namespace

void copy_rows(StridedRows to, StridedRows from, int64_t count, int64_t width,
               int64_t element_bytes) {
  const auto is_packed = [&](StridedRows rows) {
    return rows.row_step == width && (width == 1 || rows.column_step == 1);
  };
  if (is_packed(to) && is_packed(from))
    return copy_bytes(to.first, from.first, count * width * element_bytes);
  with_word(element_bytes, [&](auto word) {
    using W = decltype(word);
    constexpr int64_t group = 8;  // a constant size spares each row a call
    if (to.column_step == 1 && from.column_step == 1 && width >= group) {
      const int64_t ahead = divide_up(2 * threshold::key_block, width);
      for (int64_t row = 0; row < count; ++row) {
        W* const out = static_cast<W*>(to.first) + row * to.row_step;
        const W* const in = static_cast<const W*>(from.first) + row * from.row_step;
        prefetch_bytes(in + ahead * from.row_step, width * bytes_of<W>);
        for (int64_t c = 0; c < width; c += group) {
          const int64_t at = min(c, width - group);
          copy_bytes(out + at, in + at, group * sizeof(W));
        }
      }
      return;
    }
    for (int64_t c = 0; c < width; ++c) {
      W* const out = static_cast<W*>(to.first) + c * to.column_step;
      const W* const in = static_cast<const W*>(from.first) + c * from.column_step;
      for (int64_t row = 0; row < count; ++row) out[row * to.row_step] = in[row * from.row_step];
    }
  });
}

RowUpdate cell_functions(DType dtype, Reduce reduce) {
  RowUpdate update;
  with_reducer(dtype, reduce, [&](auto reducer) {
    using Of = Cells<decltype(reducer)>;
    static_assert(sizeof reducer <= sizeof update.reducer);
    copy_bytes(update.reducer, &reducer, sizeof reducer);
    update.element_bytes = sizeof(typename Of::Value);
    update.cell_bytes = sizeof(typename Of::Acc);
    update.open_runs_bytes = sizeof(typename Of::OpenRuns);
    update.has_counted_cells = has_counted_cells<decltype(reducer)>;
    update.fold_rows = Of::fold_rows;
    update.fold_runs = Of::fold_runs;
    update.start = Of::start;
    update.carry = Of::carry;
    update.finish_short = Of::finish_short;
    update.finish_long = Of::finish_long;
  });
  return update;
}

}  // namespace strew::detail
