#include "ops/accumulator/thread_table.hpp"

#include <algorithm>

#include "ops/core/errors.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/policy/tasks.hpp"
#include "strew/detail/accumulator_handle.hpp"

namespace strew::detail {

__thread int accumulating_thread = 0;

namespace {

/// Gives each living thread that uses accumulators a small number of its own, from 1 on.
class ThreadNumber {
 public:
  ThreadNumber() {
    const std::lock_guard lock(mutex);
    const auto unused = std::find(is_taken.begin(), is_taken.end(), false);
    place_ = static_cast<std::size_t>(unused - is_taken.begin());
    is_taken.resize(std::max(is_taken.size(), place_ + 1));
    is_taken[place_] = true;
  }
  ThreadNumber(const ThreadNumber&) = delete;
  ThreadNumber& operator=(const ThreadNumber&) = delete;
  ~ThreadNumber() {
    const std::lock_guard lock(mutex);
    is_taken[place_] = false;
  }

  [[nodiscard]] int value() const { return static_cast<int>(place_) + 1; }

 private:
  static inline std::mutex mutex;
  // Never destroyed, since OpenMP's threads may end after `main`.
  static inline std::vector<bool>& is_taken = *new std::vector<bool>;

  std::size_t place_;
};

/// A read-only sentinel. It looks in use, which sends access() to the slow path.
constinit PendingItems no_list{{}, {}, PendingItems::in_use, nullptr};

}  // namespace

constinit const std::array<PendingItems*, listed_threads> no_lists = [] {
  std::array<PendingItems*, listed_threads> lists{};
  lists.fill(&no_list);
  return lists;
}();

ThreadTable::ThreadTable(int64_t cells, DType dtype, double resolution, const CellsHandle* emulated)
    : common_{cells, dtype, resolution, emulated}, first_lists_(no_lists.begin(), no_lists.end()) {}

PendingItems& ThreadTable::free_list() {
  const auto first_list = [&]() -> PendingItems*& {
    return first_lists_[static_cast<std::size_t>(accumulating_thread)];
  };
  if (first_list() != &no_list) return first_list()->sums->free_list();
  thread_local const ThreadNumber number;
  const std::lock_guard lock(mutex_);
  ThreadSums& sums = threads_.try_emplace(number.value(), common_).first->second;
  PendingItems& list = sums.free_list();
  if (number.value() < listed_threads) {
    accumulating_thread = number.value();
    first_list() = &sums.first_list();
  }
  return list;
}

void ThreadTable::require_no_access() const {
  for (const auto& [number, sums] : threads_) {
    if (sums.has_access()) reject("the result of an access() is still alive; end its scope first");
  }
}

bool ThreadTable::has_items() const {
  return std::any_of(threads_.begin(), threads_.end(),
                     [](const auto& thread) { return thread.second.has_items(); });
}

int ThreadTable::flush(const Runtime& runtime) {
  std::vector<ThreadSums*> busy;
  for (auto& [number, sums] : threads_) {
    if (sums.has_items()) busy.push_back(&sums);
  }
  has_flushed_items_ |= !busy.empty();
  launch(runtime, "strew::flush_sums", std::ssize(busy),
         [&](int64_t task) { busy[static_cast<std::size_t>(task)]->flush(); });
  int errors = 0;
  for (const auto& [number, sums] : threads_) errors |= sums.errors();
  return errors;
}

PartialSums ThreadTable::flushed_sums() const {
  PartialSums all{
      .is_accumulator = true, .overflow = &common_.overflow, .resolution = common_.resolution};
  for (const auto& [number, sums] : threads_) sums.append_to(all);
  return all;
}

void ThreadTable::write(const Runtime& runtime, StridedLoop elements, const WrittenCells& written,
                        const Tensor& table) const {
  if (!has_flushed_items_) return;
  PartialSums all = flushed_sums();
  all.written = written;
  const Dim line = elements.remove_innermost();
  const Problem shape{.slices = elements,
                      .keys = {.extent = line.extent},
                      .key_stride = line.step.table,
                      .dtype = table.dtype()};
  write_tiles(runtime, {shape, table.data()}, all);
}

void ThreadTable::read(const Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const {
  const Problem shape{.keys = {.extent = common_.cells}, .dtype = common_.dtype};
  read_tiles(runtime, {shape}, flushed_sums(), rows, sums);
}

void ThreadTable::add(const Runtime& runtime, const CellRows& rows, const SumsToAdd& sums) {
  const char* const label = "strew::add_sums";
  const int64_t count = rows.count * rows.columns.size();
  const int64_t grain = task_grain(runtime.device, count, bytes_of<SumPair>, label);
  launch(runtime, label, divide_up(count, grain), [&](int64_t task) {
    free_list().sums->add_sums(rows, task_range(task, grain, count), sums);
  });
}

void ThreadTable::clear(bool frees_memory) {
  // If nothing was added, keep the memory: an idle step says nothing about what the next one needs.
  if (!std::exchange(has_flushed_items_, false) && !has_items()) return;
  for (auto& [number, sums] : threads_) sums.clear(frees_memory);
  common_.overflow.clear();
}

int64_t ThreadTable::bytes() const {
  int64_t total = std::ssize(first_lists_) * bytes_of<void*> + common_.overflow.bytes_held();
  for (const auto& [number, sums] : threads_) total += sums.bytes();
  return total;
}

}  // namespace strew::detail
