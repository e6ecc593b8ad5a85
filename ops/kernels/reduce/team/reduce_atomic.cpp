// The strategy `atomic`, for `order = any` and for reductions whose order does not matter. Each
// lane loads a few source elements and combines each with its destination atomically: by an
// addition for `sum`, a store for `assign`, and a compare-and-swap loop for `amin` and `amax`. An
// exact sum goes to an Accumulator's cells instead. It needs no sort.

#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/launch/teams.hpp"
#include "ops/kernels/problem/word_finder.hpp"
#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"
#include "strew/detail/shared_cells.hpp"

namespace strew::detail {
namespace {

/// Atomically replaces *to by change(*to), with a compare-and-swap loop.
template <class U, class Change>
STREW_INLINE void update_atomically(U* to, const Change& change) {
  for (U old = load_relaxed(to);;) {
    const U changed = change(old);
    if (changed == old) return;
    const U found = compare_and_swap(to, old, changed);
    if (found == old) return;
    old = found;
  }
}

template <class T>
struct AtomicSum {
  using Value = T;

  STREW_INLINE void operator()(T* to, T value) const {
    if constexpr (std::is_same_v<T, float>) {
      // A GPU's atomic float addition flushes subnormals to zero. That can change the sum only if
      // `value` is tiny, so tiny values use compare-and-swap instead.
      constexpr float tiny = 0x1p-100F;
      if (value < tiny && value > -tiny) {
        return update_atomically(reinterpret_cast<std::uint32_t*>(to), [=](std::uint32_t old) {
          return bits_as<std::uint32_t>(bits_as<float>(old) + value);
        });
      }
    }
    add_relaxed(to, value);
  }
};

/// `amin` and `amax`. Values are compared as the reducer's order-preserving integers, so a NaN
/// propagates, and -0 is less than +0. A value that loses costs only a load.
template <class R>
struct AtomicExtreme {
  using Value = typename R::Value;
  R reducer;

  STREW_INLINE void operator()(Value* to, Value value) const {
    const R op = reducer;
    update_atomically(
        to, [=](Value old) { return op.finish(R::combine(op.load(old), op.load(value)), 2); });
  }
};

template <class U>
struct AtomicStore {
  using Value = U;

  STREW_INLINE void operator()(U* to, U value) const { store_relaxed(to, value); }
};

template <class Update>
struct UpdateTable {
  using Value = typename Update::Value;
  Update update;
  Value* table;

  STREW_INLINE void operator()(int64_t offset, Value value) const { update(table + offset, value); }
};

template <class Real>
struct UpdateCells {
  using Value = Real;
  static constexpr int registers = threshold::most_lane_registers;

  CellsHandle cells;

  STREW_INLINE void operator()(int64_t cell, Real value) const { cells.add(cell, value); }
};

template <class Update, class Offset>
struct ScatterAtomically {
  using Value = typename Update::Value;
  static constexpr int batch = threshold::items_per_lane;
  static constexpr int registers = registers_of<Update>();

  WordIndexer<Offset, max_rank> finder;
  Update update;
  const Value* source;
  const int* bad_index_flag;

  STREW_INLINE void operator()(const Lane& lane) const {
    if (bad_index_flag != nullptr && *bad_index_flag != 0) return;
    WordOffsets<Offset> places[batch];
    finder.find(lane, places);
    Value values[batch];
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) values[turn] = source[places[turn].dense];
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      if (lane.has_item(turn) && places[turn].has_row) update(places[turn].table, values[turn]);
    }
  }
};

struct AtomicLaunch {
  const Runtime& runtime;
  const ScatterProblem& problem;
  const WordLoop& words;
  const int* bad_index_flag;

  template <class Update, class Offset>
  void launch(const Update& update, const WordIndexer<Offset, max_rank>& finder) const {
    using Value = typename Update::Value;
    launch_teams(runtime, "strew::scatter_atomic",
                 runtime.launches != nullptr ? words.description() : "",
                 team_geometry(KernelFamily::atomic, words.loop.size(), threshold::items_per_lane,
                               runtime.device),
                 ScatterAtomically<Update, Offset>{
                     finder, update, static_cast<const Value*>(problem.dense), bad_index_flag});
  }

  template <class Update>
  void run(const Update& update) const {
    with_word_indexer(words, [&](const auto& finder) { launch(update, finder); });
  }

  template <class Update>
  void run_on_table(const Update& update) const {
    run(UpdateTable<Update>{update, static_cast<typename Update::Value*>(problem.table)});
  }

  template <class R>
  void operator()(const R& reducer) const {
    using Value = typename R::Value;
    using U = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;
    if constexpr (R::atomic == Atomic::store) run_on_table(AtomicStore<U>{});
    if constexpr (R::atomic == Atomic::add) run_on_table(AtomicSum<Value>{});
    if constexpr (R::atomic == Atomic::extreme) run_on_table(AtomicExtreme<R>{reducer});
  }
};

}  // namespace

void reduce_atomically(const Runtime& runtime, const ScatterProblem& problem,
                       const int* bad_index_flag) {
  const WordLoop words = word_loop_of(problem, size_of(problem.dtype));
  with_reducer(problem.dtype, problem.reduce,
               AtomicLaunch{runtime, problem, words, bad_index_flag});
}

void add_atomically_to_cells(const Runtime& runtime, const ScatterProblem& problem,
                             const CellsHandle& cells) {
  const WordLoop words = word_loop_of(problem, size_of(problem.dtype));
  const AtomicLaunch launch{runtime, problem, words, nullptr};
  if (problem.dtype == DType::float64) return launch.run(UpdateCells<double>{cells});
  launch.run(UpdateCells<float>{cells});
}

}  // namespace strew::detail
