#include "ops/kernels/reduce/piecewise.hpp"

#include <atomic>
#include <deque>
#include <thread>

#include "ops/core/arithmetic_mode.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/sink/row_sink.hpp"

namespace strew::detail {
namespace {

/// Every owner reads all keys, and a few owners suffice to keep up with the thread that reads a
/// file.
constexpr int64_t most_owners = 8;

/// The sinks work on a copy, so that the table stays as it is until the end.
Choice choice_for_pieces(const ScatterProblem& problem, int64_t cache_bytes) {
  const bool is_cached =
      problem.keys.extent <= cache_bytes / max(problem.columns.extent * size_of(problem.dtype), 1);
  return {.lookahead = threshold::list_lookahead,
          .has_runs = order_matters(problem.dtype, problem.reduce),
          .counts_in_words = is_cached,
          .copies_rows = true,
          .rows_are_cached = is_cached};
}

class OpenSinks final : public OpenReduction {
 public:
  OpenSinks(const Runtime& runtime, const ScatterProblem& given)
      : OpenReduction(runtime, given),
        setup_(problem(), choice_for_pieces(given, runtime.device.private_cache_bytes)) {
    for (int64_t owner = 0; owner < owners(); ++owner) owners_.emplace_back(setup_, rows_of(owner));
  }

  bool finish() override {
    for (Owner& owner : owners_) owner.sink.close();
    return true;
  }

 private:
  struct Owner {
    Owner(const SinkSetup& setup, Range rows)
        : scratch(allocate_bytes("strew::open_runs", setup.scratch_bytes(rows.size()), {})),
          sink(setup, long_lists) {
      const ScatterProblem& problem = setup.problem;
      sink.open(static_cast<std::byte*>(problem.table) +
                    rows.first * problem.key_stride * size_of(problem.dtype),
                {0, rows.size()}, static_cast<std::byte*>(scratch.get()));
    }

    std::shared_ptr<void> scratch;
    std::pmr::monotonic_buffer_resource long_lists;
    RowSink sink;
  };

  void add_segment(int64_t owner, const void* source, const Segment& segment) override {
    owners_[static_cast<std::size_t>(owner)].sink.add(source, segment);
  }

  void add_stretch(int64_t owner, const void* source, int64_t key, Range positions) override {
    owners_[static_cast<std::size_t>(owner)].sink.add(source, key, positions);
  }

  SinkSetup setup_;
  std::deque<Owner> owners_;
};

/// Calls own() on this thread and share(i) for each i below `shares`, at the same time if the
/// backend has threads. `own` must stay on the calling thread, because HDF5 has thread-local state.
void run_concurrently(const Runtime& runtime, const std::function<void()>& own, int64_t shares,
                      const std::function<void(int64_t)>& share) {
  std::vector<std::exception_ptr> errors(static_cast<std::size_t>(shares + 1));
  const auto guarded = [&](int64_t slot, const auto& work) {
    try {
      work();
    } catch (const std::exception&) {
      errors[static_cast<std::size_t>(slot)] = std::current_exception();
    }
  };
  const std::thread::id caller = std::this_thread::get_id();
  bool is_own_done = false;
  std::atomic<int64_t> next = 0;
  const auto task = [&](int64_t /*number*/) {
    if (own && std::this_thread::get_id() == caller && !std::exchange(is_own_done, true))
      guarded(shares, own);
    for (int64_t i = 0; (i = next++) < shares;) guarded(i, [&] { share(i); });
  };
  dispatch_host_tasks(runtime, "strew::pieces", shares + 1, erased_tasks(task));
  const DefaultArithmetic arithmetic;
  task(0);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

OpenReduction::OpenReduction(const Runtime& runtime, const ScatterProblem& problem)
    : runtime_(runtime),
      problem_(problem),
      owners_(max(std::min({runtime.threads - 1, most_owners, problem.keys.extent / run_length}),
                  problem.keys.extent / INT32_MAX + 1)) {}

std::unique_ptr<OpenReduction> OpenReduction::of(const Runtime& runtime,
                                                 const ScatterProblem& problem) {
  if (problem.is_exact) return open_exact_sums(runtime, problem);
  return std::make_unique<OpenSinks>(runtime, problem);
}

double OpenReduction::bytes_needed(const ScatterProblem& problem, int64_t contributions) {
  if (problem.is_exact) return open_exact_bytes(problem);
  const SinkSetup setup(problem, choice_for_pieces(problem, DeviceProfile{}.private_cache_bytes));
  const int64_t rows = problem.keys.extent;
  const int64_t long_lists = setup.most_long_lists(contributions, rows);
  return static_cast<double>(rows) * static_cast<double>(setup.scratch_per_row) +
         static_cast<double>(long_lists) * static_cast<double>(setup.long_list_bytes());
}

std::optional<int64_t> OpenReduction::add(const Piece& piece,
                                          const std::function<void()>& meanwhile) {
  int has_bad_index = 0;
  Piece watched = piece;
  watched.keys.reader.fault = &has_bad_index;
  run_concurrently(runtime_, meanwhile, owners_, [&](int64_t owner) { add_for(owner, watched); });
  for (int64_t i = 0; has_bad_index != 0 && i < piece.keys.count; ++i) {
    if (piece.keys.reader.resolve_index(i) == bad_key) return i;
  }
  return std::nullopt;
}

void OpenReduction::add_segments(std::span<const int64_t> offsets, Range rows, const void* source,
                                 const std::function<void()>& meanwhile) {
  const int64_t first_key = std::ranges::upper_bound(offsets, rows.first) - offsets.begin() - 1;
  run_concurrently(runtime_, meanwhile, owners_, [&](int64_t owner) {
    const Range own = rows_of(owner);
    const int64_t* const starts = offsets.data();
    for (int64_t key = max(first_key, own.first); key < own.last && starts[key] < rows.last;
         ++key) {
      add_stretch(owner, source, key - own.first,
                  {max(starts[key], rows.first) - rows.first,
                   min(starts[key + 1], rows.last) - rows.first});
    }
  });
}

void OpenReduction::add_for(int64_t owner, const Piece& piece) {
  const KeyList& list = piece.keys;
  int64_t buffer[segment_capacity];
  list.for_each_block_in_streams({0, list.count},
                                 [&](Range part) { std::ignore = list.read(part, buffer); });
  const Range rows = rows_of(owner);
  if (load_relaxed(list.reader.fault) != 0 || problem_.columns.extent == 0) return;

  NarrowKey keys[segment_capacity];
  std::int32_t picks[segment_capacity];
  for (int64_t first = 0; first < list.count; first += segment_capacity) {
    const int64_t count = min(segment_capacity, list.count - first);
    const KeyBlock block = list.read({first, first + count}, buffer);
    Segment segment{piece.is_one_row ? 0 : first, keys, picks, 0, ReadAhead::of(keys, 0, 0)};
    if (owners_ == 1 && !block.has_skipped && !piece.is_one_row) {
      for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<NarrowKey>(block.keys[i]);
      segment.picks = nullptr;
      segment.count = count;
    } else {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t key = block.keys[i] - rows.first;
        keys[segment.count] = static_cast<NarrowKey>(key);
        picks[segment.count] = piece.is_one_row ? 0 : static_cast<std::int32_t>(i);
        segment.count += static_cast<std::uint64_t>(key) < static_cast<std::uint64_t>(rows.size());
      }
    }
    if (segment.count > 0) add_segment(owner, piece.rows, segment);
  }
}

}  // namespace strew::detail
