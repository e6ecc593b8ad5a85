// The strategy `chunked`, for many scalars and few destinations. Each thread reduces one contiguous
// chunk of the list into private accumulators, one for each key. It cannot use a sink, which
// must see each of its lists from the start: here the threads share every list.
//
// If the order is free, the threads' accumulators are simply combined (`reduce_with_copies`). In
// the fixed order a run can cross from one chunk into the next, so `reduce_in_order` takes three
// passes:
// 1. Count each key's occurrences before each chunk, modulo 256. That tells the chunk how many of
//    its first items for that key are *pending*: they belong to a run that began earlier.
// 2. Each chunk writes a log. Pending items are logged one by one, since they must be added in
//    order to a result that is not known yet. Later items are folded, and each full run is logged.
// 3. One thread replays the logs and the unfinished runs, in order.

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/unsorted.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"
#include "ops/policy/tasks.hpp"

namespace strew::detail {
namespace {

static_assert(run_length == 256, "a byte counts the items of a run");

/// One slice, with its list cut into a chunk for each thread.
struct Chunks {
  ScatterProblem problem;
  Offsets slice;
  int64_t count;
  int64_t head = 0;  ///< how many more contributions the first chunk has than the others

  [[nodiscard]] STREW_INLINE int64_t size() const {
    return divide_up(problem.list.extent - head, count);
  }
  [[nodiscard]] STREW_INLINE int64_t start_of(int64_t chunk) const {
    return chunk == 0 ? 0 : min(head + chunk * size(), problem.list.extent);
  }
  [[nodiscard]] STREW_INLINE Range operator[](int64_t chunk) const {
    return {start_of(chunk), start_of(chunk + 1)};
  }
  template <class Value>
  [[nodiscard]] STREW_INLINE Value& destination(int64_t key) const {
    return static_cast<Value*>(problem.table)[slice.table + key * problem.key_stride];
  }

  /// Calls add(key, value) for the contributions of a chunk, in order, and prefetches the indices
  /// and values that come next. It leaves out skipped and bad indices.
  template <class Value, class Add>
  STREW_INLINE void for_each_item(int64_t chunk, const Add& add) const {
    const auto* const source = static_cast<const Value*>(problem.dense) + slice.dense;
    const int64_t step = problem.list.step.dense;
    const KeyList list = problem.keys_of(slice);
    list.for_each_block<NarrowKey>((*this)[chunk], [&](Range part, const auto& block) STREW_LAMBDA {
      const NarrowKey* const keys = block.keys;
      const Value* const values = source + part.first * step;
      if (unlikely(block.has_skipped)) {
        for (int64_t i = 0; i < part.size(); ++i) {
          if (keys[i] >= 0) add(keys[i], values[i * step]);
        }
      } else {
        const auto more_values =
            ReadAhead::of(values, step * bytes_of<Value>, threshold::read_ahead);
        for_each_reading_ahead(part.size(), list.read_ahead_from(part.first), more_values,
                               [&](int64_t i) STREW_LAMBDA { add(keys[i], values[i * step]); });
      }
      return true;
    });
  }
};

/// Pass 1: counts the keys in all chunks but the last. So that all threads share this
/// evenly, each chunk is cut in two pieces, and task t counts the piece that ends where chunk t
/// begins and the piece that begins there.
struct CountPieces {
  Chunks chunks;
  std::uint32_t* counts;  // [piece][key]; 32 bits are faster to increment than 8
  int64_t row_length;

  [[nodiscard]] STREW_INLINE int64_t start_of(int64_t piece) const {
    const int64_t start = chunks.start_of(piece / 2);
    return piece % 2 == 0 ? start - start / chunks.count : start;
  }

  STREW_FUNCTION void operator()(int64_t task) const {
    const KeyList keys = chunks.problem.keys_of(chunks.slice);
    for (int64_t piece = 2 * task; piece < 2 * task + 2; ++piece) {
      std::uint32_t* const row = counts + piece * row_length;
      for (int64_t key = 0; key < keys.reader.extent; ++key) row[key] = 0;
      keys.for_each_key({start_of(piece), start_of(piece + 1)},
                        [row](int64_t key) STREW_LAMBDA { ++row[key]; });
    }
  }
};

template <class R>
struct LogEntry {
  typename R::Acc value;
  std::uint32_t key;
};

template <class R>
struct OpenRun {
  typename R::Acc value;
  std::uint32_t remaining;  ///< items until the run is full
};

/// Pass 2: folds one chunk, and logs its pending items and full runs.
template <class R>
struct LogRuns {
  using Value = typename R::Value;

  CountPieces pieces;
  R reducer;
  OpenRun<R>* open_runs;      // [chunk][key]
  std::uint8_t* all_pending;  // [chunk][key]: pending items still to come
  LogEntry<R>* logs;          // [chunk][entry]
  int64_t log_capacity;
  int64_t* log_sizes;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const Chunks& chunks = pieces.chunks;
    const R op = reducer;
    OpenRun<R>* const runs = open_runs + chunk * pieces.row_length;
    std::uint8_t* const pending = all_pending + chunk * pieces.row_length;
    open(chunk, runs, pending);
    Log log{runs, pending, logs + chunk * log_capacity};
    chunks.for_each_item<Value>(chunk, [&](int64_t key, Value value) STREW_LAMBDA {
      OpenRun<R>& run = runs[key];
      run.value = R::combine(run.value, op.load(value));
      if (unlikely(--run.remaining == 0)) log.end(run);
    });
    log_sizes[chunk] = log.next - (logs + chunk * log_capacity);
  }

  struct Log {
    const OpenRun<R>* runs;
    std::uint8_t* pending;
    LogEntry<R>* next;

    /// Not inlined, to keep register pressure in the loop low.
    STREW_NO_INLINE void end(OpenRun<R>& run) {
      const int64_t key = &run - runs;
      *next++ = {run.value, static_cast<std::uint32_t>(key)};
      if (pending[key] > 0) --pending[key];
      run = next_run(pending[key]);
    }
  };

  /// While items are pending, the next run has length 1, so that each of them is logged separately.
  STREW_INLINE static OpenRun<R> next_run(std::uint8_t pending) {
    return {R::identity(), pending > 0 ? 1 : std::uint32_t{run_length}};
  }

  /// Works out each key's pending items: minus the number of earlier items, modulo 256. The first
  /// chunk has none, and starts its runs with the own values.
  STREW_INLINE void open(int64_t chunk, OpenRun<R>* runs, std::uint8_t* pending) const {
    const ScatterProblem& problem = pieces.chunks.problem;
    const int64_t extent = problem.keys.extent;
    const auto before = static_cast<std::uint8_t>(chunk > 0 ? -problem.own_items() : 0);
    for (int64_t key = 0; key < extent; ++key) pending[key] = before;
    for (int64_t piece = 1; piece <= 2 * chunk; ++piece) {
      const std::uint32_t* const counts = pieces.counts + piece * pieces.row_length;
      for (int64_t key = 0; key < extent; ++key)
        pending[key] -= static_cast<std::uint8_t>(counts[key]);
    }
    for (int64_t key = 0; key < extent; ++key) {
      runs[key] = next_run(pending[key]);
      if (chunk > 0 || problem.own == InitialValue::none) continue;
      const Value own = problem.own == InitialValue::self
                            ? pieces.chunks.template destination<Value>(key)
                            : Value{};
      runs[key] = {reducer.load(own), run_length - 1};
    }
  }
};

/// Pass 3: replays the logs in order. An entry is a single pending item if its key is in the middle
/// of a run, and a full run otherwise.
template <class R>
struct JoinLogs {
  using Sum = fixed_order::RunningResult<R>;

  LogRuns<R> logged;
  Sum* sums;  // [key]

  STREW_FUNCTION void operator()(int64_t /*task*/) const {
    const Chunks& chunks = logged.pieces.chunks;
    const int64_t extent = chunks.problem.keys.extent;
    for (int64_t key = 0; key < extent; ++key) new (sums + key) Sum;
    for (int64_t chunk = 0; chunk < chunks.count; ++chunk) {
      const LogEntry<R>* const log = logged.logs + chunk * logged.log_capacity;
      for (int64_t i = 0; i < logged.log_sizes[chunk]; ++i) {
        Sum& sum = sums[log[i].key];
        sum.append(log[i].value, fixed_order::starts_run(sum.length()) ? run_length : 1);
      }
      const int64_t row = chunk * logged.pieces.row_length;
      for (int64_t key = 0; key < extent; ++key) {
        const OpenRun<R> run = logged.open_runs[row + key];
        if (logged.all_pending[row + key] == 0 && run.remaining < run_length)
          sums[key].append(run.value, run_length - run.remaining);
      }
    }
    const int64_t untouched = chunks.problem.own == InitialValue::self ? 1 : 0;
    for (int64_t key = 0; key < extent; ++key) {
      if (sums[key].length() > untouched)
        chunks.destination<typename R::Value>(key) =
            logged.reducer.finish(sums[key].total(), sums[key].length());
    }
  }
};

/// Reduces one chunk into a private copy of the destination, which starts as the identity.
template <class R>
struct FillCopies {
  using Value = typename R::Value;

  Chunks chunks;
  R reducer;
  typename R::Acc* copies;  // [chunk][key]
  int64_t row_length;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const R op = reducer;
    auto* const copy = copies + chunk * row_length;
    for (int64_t key = 0; key < chunks.problem.keys.extent; ++key) copy[key] = R::identity();
    chunks.for_each_item<Value>(chunk, [=](int64_t key, Value value) STREW_LAMBDA {
      copy[key] = R::combine(copy[key], op.load(value));
    });
  }
};

/// Combines the private copies and the own values, for one range of keys.
template <class R>
struct JoinCopies {
  using Value = typename R::Value;

  FillCopies<R> filled;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Chunks& chunks = filled.chunks;
    const R op = filled.reducer;
    const Range keys = task_range(task, grain, chunks.problem.keys.extent);
    auto* const total = filled.copies;
    for (int64_t chunk = 1; chunk < chunks.count; ++chunk) {
      const auto* const copy = total + chunk * filled.row_length;
      for (int64_t key = keys.first; key < keys.last; ++key)
        total[key] = R::combine(total[key], copy[key]);
    }
    const bool has_own = chunks.problem.own == InitialValue::self;
    for (int64_t key = keys.first; key < keys.last; ++key) {
      auto& element = chunks.template destination<Value>(key);
      if (has_own && is_identity(total[key])) continue;
      element = op.finish(R::combine(op.load(has_own ? element : Value{}), total[key]), 1);
    }
  }

  STREW_INLINE static bool is_identity(typename R::Acc value) {
    using Bits =
        std::conditional_t<sizeof value == 2, std::uint16_t,
                           std::conditional_t<sizeof value == 4, std::uint32_t, std::uint64_t>>;
    return bits_as<Bits>(value) == bits_as<Bits>(R::identity());
  }
};

bool found_bad_index(const Runtime& runtime, const Chunks& chunks) {
  return chunks.problem.keys.fault != nullptr && runtime.fetch(chunks.problem.keys.fault) != 0;
}

template <class R>
void reduce_in_order(Runtime& runtime, Chunks chunks, const R& reducer) {
  // Load balance: the first chunk gets more items, since the others log about half a run of pending
  // items per key, each at about six times the usual cost.
  chunks.head = min(chunks.problem.keys.extent * 3 * run_length, chunks.size() / 4);
  Workspace& workspace = runtime.workspace;
  const int64_t extent = chunks.problem.keys.extent;
  const int64_t row_length = private_stride<std::uint8_t>(extent);
  const int64_t accumulators = chunks.count * row_length;
  const CountPieces pieces{chunks, workspace.take<std::uint32_t>(2 * accumulators), row_length};
  launch(runtime, "strew::count_chunks", chunks.count, pieces);
  const int64_t longest = chunks[0].size();
  const int64_t log_capacity = min(longest, longest / run_length + extent * run_length);
  const LogRuns<R> logged{pieces,
                          reducer,
                          workspace.take<OpenRun<R>>(accumulators),
                          workspace.take<std::uint8_t>(accumulators),
                          workspace.take<LogEntry<R>>(chunks.count * log_capacity),
                          log_capacity,
                          workspace.take<int64_t>(chunks.count)};
  launch(runtime, "strew::stream_chunks", chunks.count, logged);
  if (found_bad_index(runtime, chunks)) return;
  launch(runtime, "strew::join_chunks", 1,
         JoinLogs<R>{logged, workspace.take<fixed_order::RunningResult<R>>(extent)});
}

template <class R>
void reduce_with_copies(Runtime& runtime, const Chunks& chunks, const R& reducer) {
  using Acc = typename R::Acc;
  const int64_t extent = chunks.problem.keys.extent;
  const int64_t row_length = private_stride<Acc>(extent);
  const FillCopies<R> filled{chunks, reducer,
                             runtime.workspace.take<Acc>(chunks.count * row_length), row_length};
  launch(runtime, "strew::fill_copies", chunks.count, filled);
  if (found_bad_index(runtime, chunks)) return;
  const char* const label = "strew::join_copies";
  const int64_t grain = task_grain(runtime.device, extent, chunks.count * bytes_of<Acc>, label);
  launch(runtime, label, divide_up(extent, grain), JoinCopies<R>{filled, grain});
}

}  // namespace

void reduce_chunked(Runtime& runtime, const ScatterProblem& problem, Chunking chunking,
                    int64_t count) {
  with_reducer(problem.dtype, problem.reduce, [&](auto reducer) {
    using R = decltype(reducer);
    if constexpr (has_chunked_kernel<R>) {
      for (int64_t slice = 0; slice < problem.slices.size(); ++slice) {
        const Workspace::Scope scope(runtime.workspace);
        const Chunks chunks{problem, problem.slices.locate(slice), count};
        if (chunking == Chunking::free) {
          reduce_with_copies(runtime, chunks, reducer);
        } else if constexpr (R::order_matters) {
          reduce_in_order(runtime, chunks, reducer);
        }
      }
    }
  });
}

}  // namespace strew::detail
