#include "ops/kernels/reduce/piecewise.hpp"

#include <atomic>
#include <numeric>
#include <thread>
#include <unordered_map>

#include "ops/core/arithmetic_mode.hpp"
#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reducers/with_reducer.hpp"

namespace strew::detail {
namespace {

/// Every owner reads all keys, and a few keep up with one thread that reads a file.
constexpr int64_t most_owners = 8;
constexpr int64_t keys_at_a_time = 1024;
constexpr int64_t rows_fetched_ahead = 32;
constexpr int64_t runs_at_once = 8;

int64_t row_width(const ConstTensor& table) { return table.size() / max(table.shape()[0], 1); }

/// The contributions of one block to the rows of one owner.
class OwnedKeys {
 public:
  OwnedKeys() { std::iota(std::begin(all_), std::end(all_), 0); }

  [[gnu::noinline]] void select(const KeyReader& reader, Range positions, Range owned) {
    const KeyBlock block = reader.read(positions.first, 1, positions.size(), kept_);
    keys = block.keys;
    sources = all_;
    count = positions.size();
    if (!block.has_skipped && owned.size() == reader.extent) return;
    int64_t kept = 0;
    for (int64_t i = 0; i < positions.size(); ++i) {
      const int64_t key = block.keys[i];
      kept_[kept] = key;
      places_[kept] = static_cast<int>(i);
      kept +=
          static_cast<std::uint64_t>(key - owned.first) < static_cast<std::uint64_t>(owned.size());
    }
    keys = kept_;
    sources = places_;
    count = kept;
  }

  const int64_t* keys = nullptr;
  const int* sources = nullptr;  ///< positions in the block
  int64_t count = 0;

 private:
  int64_t kept_[keys_at_a_time];
  int places_[keys_at_a_time];
  int all_[keys_at_a_time];
};

template <class R>
class OpenLists final : public PiecewiseReduction {
  using Value = typename R::Value;
  using Acc = typename R::Acc;
  using UpperLevels = std::vector<fixed_order::OpenRuns<R, int64_t>>;  // for each column

  /// A row's length comes just before the open run of each of its columns, so that a contribution
  /// touches one place in memory.
  struct Row {
    int64_t& length;
    Acc* open;
  };

 public:
  OpenLists(const Runtime& runtime, const Tensor& table, R reducer, bool include_self)
      : PiecewiseReduction(runtime, table.shape()[0]),
        reducer_(reducer),
        table_(static_cast<Value*>(table.data())),
        rows_(table.shape()[0]),
        width_(row_width(table)),
        row_words_(words_for(width_)),
        own_values_(include_self ? 1 : 0),
        state_(allocate("strew::open_runs", DType::int64, {rows_, row_words_})),
        words_(static_cast<int64_t*>(state_.data())),
        upper_(static_cast<std::size_t>(owners())) {
    for (int64_t key = 0; key < rows_; ++key) {
      const Row row = row_of(key);
      row.length = own_values_;
      for (int64_t j = 0; j < width_; ++j)
        row.open[j] = include_self ? reducer_.load(table_[key * width_ + j]) : R::identity();
    }
  }

  bool finish() override {
    const DefaultArithmetic arithmetic;
    for (int64_t owner = 0; owner < owners(); ++owner) {
      for (const auto& [key, levels] : upper_[static_cast<std::size_t>(owner)]) {
        const Row row = row_of(key);
        for (int64_t j = 0; j < width_; ++j)
          row.open[j] = levels[static_cast<std::size_t>(j)].total(row.open[j], row.length);
      }
    }
    for (int64_t key = 0; key < rows_; ++key) {
      const Row row = row_of(key);
      for (int64_t j = 0; j < width_ && row.length > own_values_; ++j)
        table_[key * width_ + j] = reducer_.finish(row.open[j], row.length);
    }
    return true;
  }

 private:
  static constexpr int64_t words_for(int64_t width) {
    return 1 + divide_up(width * bytes_of<Acc>, bytes_of<int64_t>);
  }

  [[nodiscard]] Row row_of(int64_t key) const {
    int64_t* const words = words_ + key * row_words_;
    return {*words, reinterpret_cast<Acc*>(words + 1)};
  }

  void add_for(int64_t owner, const Piece& piece) override {
    const Range owned = task_range(owner, divide_up(rows_, owners()), rows_);
    if (piece.offsets != nullptr) return add_segments(owner, owned, piece);
    const auto* values = static_cast<const Value*>(piece.values);
    std::vector<Value> one_row;
    if (piece.is_one_value) {
      one_row.assign(static_cast<std::size_t>(width_), *values);
      values = one_row.data();
    }
    const int64_t row_step = piece.is_one_value ? 0 : width_;
    OwnedKeys mine;
    for (int64_t block = 0; block * keys_at_a_time < piece.rows; ++block) {
      mine.select(piece.keys, task_range(block, keys_at_a_time, piece.rows), owned);
      (this->*adder())(owner, mine, values + block * keys_at_a_time * row_step, row_step,
                       piece.keys.read_ahead_from(block * keys_at_a_time, 1, keys_at_a_time));
    }
  }

  using AddRows = void (OpenLists::*)(int64_t, const OwnedKeys&, const Value*, int64_t, ReadAhead);

  /// nvcc would refuse a host lambda in `with_constant_width`, as in `for_each_reading_ahead`.
  [[nodiscard]] AddRows adder() const {
    if constexpr (R::has_fast_kernels && R::order_matters) {
      if (width_ == 2) return &OpenLists::add_rows<2>;
      if (width_ == 3) return &OpenLists::add_rows<3>;
      if (width_ == 4) return &OpenLists::add_rows<4>;
    }
    return width_ == 1 ? &OpenLists::add_rows<1> : &OpenLists::add_rows<dynamic_width>;
  }

  template <int Width>
  void add_rows(int64_t owner, const OwnedKeys& mine, const Value* values, int64_t row_step,
                ReadAhead next_indices) {
    const int64_t width = Width == dynamic_width ? width_ : Width;
    const R reducer = reducer_;  // no store can change these copies
    const int64_t count = mine.count;
    const int64_t* const keys = mine.keys;
    const int* const sources = mine.sources;
    const int64_t row_words = words_for(width);
    int64_t* const words = words_;
    // The piece is in the cache of the thread that read it, which may be far away.
    const auto next_values = ReadAhead::of(values, row_step * bytes_of<Value>, keys_at_a_time / 4);
    const auto add = [&](int64_t i) STREW_LAMBDA {
      if (i + rows_fetched_ahead < count) {
        const int64_t* const ahead = words + keys[i + rows_fetched_ahead] * row_words;
        for (int64_t word = 0; word < row_words; word += cache_line / bytes_of<int64_t>)
          __builtin_prefetch(ahead + word, 1);
      }
      int64_t* const row = words + keys[i] * row_words;
      auto* const open = reinterpret_cast<Acc*>(row + 1);
      const Value* const items = values + sources[i] * row_step;
      const int64_t length = (*row)++;
      for (int64_t j = 0; j < width; ++j)
        open[j] = extended(open[j], length, reducer.load(items[j]));
      if (R::order_matters && fixed_order::starts_run(length + 1)) close_run(owner, keys[i]);
    };
    constexpr int64_t group = cache_line / bytes_of<int64_t>;
    int64_t i = 0;
    for (; i + group <= count; i += group) {
      next_indices.fetch(i);
      next_values.fetch(i);
      STREW_UNROLL
      for (int64_t j = 0; j < group; ++j) add(i + j);
    }
    for (; i < count; ++i) add(i);
  }

  void add_segments(int64_t owner, Range owned, const Piece& piece) {
    const int64_t* const offsets = piece.offsets;
    const int64_t end = piece.first_row + piece.rows;
    const int64_t first = std::upper_bound(offsets, offsets + rows_, piece.first_row) - offsets - 1;
    for (int64_t key = max(first, owned.first); key < owned.last && offsets[key] < end; ++key) {
      const Row row = row_of(key);
      const int64_t last = min(offsets[key + 1], end);
      for (int64_t next = max(offsets[key], piece.first_row); next < last;) {
        const Value* const items =
            static_cast<const Value*>(piece.values) + (next - piece.first_row) * width_;
        if (R::order_matters && R::has_identity && width_ == 1 &&
            fixed_order::starts_run(row.length) && last - next >= runs_at_once * run_length) {
          add_whole_runs(owner, key, items);
          next += runs_at_once * run_length;
          continue;
        }
        const int64_t count = min(last - next, run_length - row.length % run_length);
        extend_run(row, items, count);
        next += count;
        if (R::order_matters && fixed_order::starts_run(row.length)) close_run(owner, key);
      }
    }
  }

  /// Each addition of a run waits for the one before it, so several runs advance together.
  void add_whole_runs(int64_t owner, int64_t key, const Value* items) {
    const R reducer = reducer_;
    Acc results[runs_at_once];
    std::fill_n(results, runs_at_once, R::identity());
    for (int64_t i = 0; i < run_length; ++i) {
      for (int64_t run = 0; run < runs_at_once; ++run)
        results[run] = R::combine(results[run], reducer.load(items[run * run_length + i]));
    }
    auto& levels = upper_levels(owner, key).front();
    for (const Acc& result : results) levels.carry(result, row_of(key).length += run_length);
  }

  void extend_run(const Row& row, const Value* items, int64_t count) const {
    const R reducer = reducer_;
    const int64_t width = width_;
    const int64_t length = std::exchange(row.length, row.length + count);
    if (width == 1) {
      Acc open = *row.open;  // in a register
      for (int64_t i = 0; i < count; ++i) open = extended(open, length + i, reducer.load(items[i]));
      *row.open = open;
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = 0; j < width; ++j)
        row.open[j] = extended(row.open[j], length + i, reducer.load(items[i * width + j]));
    }
  }

  static Acc extended(Acc open, int64_t length, Acc item) {
    return R::has_identity || !fixed_order::starts_run(length) ? R::combine(open, item) : item;
  }

  UpperLevels& upper_levels(int64_t owner, int64_t key) {
    UpperLevels& levels = upper_[static_cast<std::size_t>(owner)][key];
    levels.resize(static_cast<std::size_t>(width_));
    return levels;
  }

  [[gnu::noinline]] void close_run(int64_t owner, int64_t key) {
    const Row row = row_of(key);
    UpperLevels& levels = upper_levels(owner, key);
    for (int64_t j = 0; j < width_; ++j)
      levels[static_cast<std::size_t>(j)].carry(std::exchange(row.open[j], R::identity()),
                                                row.length);
  }

  R reducer_;
  Value* table_;
  int64_t rows_;
  int64_t width_;
  int64_t row_words_;
  int64_t own_values_;
  Tensor state_;
  int64_t* words_;
  std::vector<std::unordered_map<int64_t, UpperLevels>> upper_;  // for each owner, of long lists
};

/// Calls own() on this thread and share(i) for each i below `shares`, at the same time if the
/// backend has threads. HDF5's state belongs to a thread, so `own` cannot be just any task.
void run_beside(const Runtime& runtime, const std::function<void()>& own, int64_t shares,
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
    if (std::this_thread::get_id() == caller && !std::exchange(is_own_done, true))
      guarded(shares, own);
    for (int64_t i = 0; (i = next++) < shares;) guarded(i, [&] { share(i); });
  };
  if (runtime.is_on_host())
    dispatch_host_tasks(runtime, "strew::pieces", shares + 1, erased_tasks(task));
  const DefaultArithmetic arithmetic;
  task(0);
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

PiecewiseReduction::PiecewiseReduction(const Runtime& runtime, int64_t rows)
    : runtime_(runtime),
      owners_(!runtime.is_on_host()
                  ? 1
                  : max(min(min(runtime.threads - 1, most_owners), rows / run_length), 1)) {}

std::unique_ptr<PiecewiseReduction> PiecewiseReduction::into(const Runtime& runtime,
                                                             const Tensor& table, Reduce reduce,
                                                             bool include_self) {
  std::unique_ptr<PiecewiseReduction> reduction;
  with_reducer(table.dtype(), reduce, [&](auto reducer) {
    reduction =
        std::make_unique<OpenLists<decltype(reducer)>>(runtime, table, reducer, include_self);
  });
  return reduction;
}

double PiecewiseReduction::state_bytes(const ConstTensor& table, Reduce reduce,
                                       int64_t contributions) {
  constexpr int64_t map_entry_bytes = 80;
  const int64_t rows = table.shape()[0];
  double bytes = 0;
  with_reducer(table.dtype(), reduce, [&](auto reducer) {
    using R = decltype(reducer);
    const auto row_bytes = [&](int64_t per_column, int64_t per_row) {
      return static_cast<double>(row_width(table) * per_column + per_row);
    };
    const int64_t long_lists = R::order_matters ? min(rows, contributions / (run_length - 1)) : 0;
    bytes = static_cast<double>(rows) * row_bytes(bytes_of<typename R::Acc>, 12) +
            static_cast<double>(long_lists) *
                row_bytes(bytes_of<fixed_order::OpenRuns<R, int64_t>>, map_entry_bytes);
  });
  return bytes;
}

std::optional<int64_t> PiecewiseReduction::add(const Piece& piece,
                                               const std::function<void()>& meanwhile) {
  int has_bad_index = 0;
  Piece watched = piece;
  watched.keys.fault = &has_bad_index;
  run_beside(runtime_, meanwhile, owners_, [&](int64_t owner) { add_for(owner, watched); });
  for (int64_t i = 0; has_bad_index != 0 && i < piece.rows; ++i) {
    if (piece.keys.resolve_index(i) == bad_key) return i;
  }
  return std::nullopt;
}

}  // namespace strew::detail
