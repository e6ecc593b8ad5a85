#include "ops/accumulator/thread_sums.hpp"

#include <algorithm>

#include "ops/core/arithmetic_mode.hpp"

namespace strew::detail {

void PendingItems::flush(std::ptrdiff_t listed) noexcept { sums->add_list(*this, listed); }

ThreadSums::ThreadSums(CommonSums& common) : common_(common) {}

PendingItems& ThreadSums::free_list() {
  for (PendingItems& list : lists_) {
    if (list.count != PendingItems::in_use) return list;
  }
  PendingItems& list = lists_.emplace_back();
  list.sums = this;
  return list;
}

template <class Add>
void ThreadSums::add_unless_failed(const Add& add) noexcept {
  if (errors_ != 0) return;
  try {
    if (!stores_) {
      stores_.emplace(Stores{{TileLayout(common_.cells, 1), common_.overflow},
                             {common_.cells, common_.resolution}});
    }
    add();
  } catch (const std::bad_alloc&) {
    errors_ = error_flag::out_of_memory;
  }
}

template <class Real>
bool ThreadSums::add_items(CellNumber* cells, Real* items, int64_t count) {
  if (common_.emulated != nullptr) {
    CellWriter writer(*common_.emulated);
    for (int64_t i = 0; i < count; ++i) writer.add(cells[i], items[i]);
    return true;
  }
  return common_.resolution != 0 ? stores_->counted.add_items(cells, items, count, stores_->exact)
                                 : stores_->exact.add_items(cells, items, count);
}

void ThreadSums::add_list(PendingItems& list, int64_t count) noexcept {
  if (count == 0) return;
  const DefaultArithmetic arithmetic;
  has_items_ = true;
  add_unless_failed([&] {
    const bool are_inside = common_.dtype == DType::float64
                                ? add_items(list.cells, list.doubles, count)
                                : add_items(list.cells, list.floats, count);
    if (!are_inside) errors_ = error_flag::outside_view;
    // With a window, the user's kernel rounds items inline, in its thread's floating-point mode. So
    // it gets one only if that is the default mode.
    if (common_.resolution != 0 && !arithmetic.has_changed_mode())
      list.window = stores_->counted.inline_window();
  });
}

void ThreadSums::add_sums(const CellRows& rows, Range elements, const SumsToAdd& sums) noexcept {
  has_items_ = true;
  add_unless_failed([&] {
    TiledSums& exact = stores_->exact;
    const int64_t width = rows.columns.size();
    const SumsToAdd from = sums;  // stores cannot alias a local copy
    PendingItems highs;
    double lows[PendingItems::capacity];
    const auto add_block = [&](int64_t count) {
      if (common_.resolution == 0) return exact.add_sums(highs.cells, highs.doubles, lows, count);
      add_items(highs.cells, highs.doubles, count);
      for (int64_t i = 0; i < count; ++i) {
        if (lows[i] != 0) exact.add_term(highs.cells[i], lows[i]);
      }
    };
    int64_t count = 0;
    rows.for_each_cell(elements, [&](int64_t row, int64_t column, int64_t cell) STREW_LAMBDA {
      const SumPair pair = from.pairs[from.list[row] * width + column];
      highs.cells[count] = cell;
      highs.doubles[count] = from.sign * pair.high;
      lows[count] = from.sign * pair.low;
      if (++count == PendingItems::capacity) add_block(std::exchange(count, 0));
    });
    if (count > 0) add_block(count);
    if (from.extra_count == 0) return;
    rows.for_each_cell(elements, [&](int64_t row, int64_t column, int64_t cell) {
      from.for_each_extra(from.list[row] * width + column, [&](const ExtraTerm& extra) {
        for (int64_t i = 0; i < extra.copies; ++i) exact.add_term(cell, extra.value);
      });
    });
  });
}

/// Also drops the inline windows, so that the next item goes through a list and `has_items` sees
/// it.
void ThreadSums::empty_lists() {
  for (PendingItems& list : lists_) {
    list.count = 0;
    list.window = {};
  }
  has_items_ = false;
}

void ThreadSums::flush() noexcept {
  for (PendingItems& list : lists_) add_list(list, list.count);
  if (has_items_) {
    add_unless_failed([&] {
      stores_->counted.flush(stores_->exact);
      stores_->exact.flush();
    });
  }
  empty_lists();
}

void ThreadSums::clear(bool frees_memory) {
  empty_lists();
  errors_ = 0;
  if (frees_memory) stores_.reset();
  if (!stores_) return;
  stores_->exact.clear();
  stores_->counted.clear();
}

bool ThreadSums::has_access() const {
  return std::any_of(lists_.begin(), lists_.end(),
                     [](const PendingItems& list) { return list.count == PendingItems::in_use; });
}

bool ThreadSums::has_items() const {
  return has_items_ || std::any_of(lists_.begin(), lists_.end(),
                                   [](const PendingItems& list) { return list.count > 0; });
}

void ThreadSums::append_to(PartialSums& all) const {
  if (!stores_) return;
  all.tiled.push_back(&stores_->exact);
  if (const CountWindow window = stores_->counted.window(); window.cells.size() > 0)
    all.windows.push_back(window);
}

int64_t ThreadSums::bytes() const {
  return bytes_of<ThreadSums> + std::ssize(lists_) * bytes_of<PendingItems> +
         (stores_ ? stores_->exact.bytes_held() + stores_->counted.bytes_held() : 0);
}

}  // namespace strew::detail
