#include "ops/kernels/exact/cpu/counted_sums.hpp"

#include <algorithm>
#include <new>

#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {
namespace {

/// Handling one item outside the window costs about as much as clearing and reading this many
/// cells.
constexpr int64_t cells_per_item = 16;
constexpr int64_t least_items = 32;

/// `nearest_integer` is valid below 2^51, and a whole block of such items cannot overflow a count
/// past detection.
constexpr int step_bits = 51;
constexpr double most_steps = int64_t{1} << step_bits;
static_assert(PendingItems::capacity <= CountWindow::bias >> step_bits);

int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

bool is_full(int64_t count) { return count < 0; }

Range hull(Range a, Range b) {
  return a.size() == 0 ? b : Range{min(a.first, b.first), max(a.last, b.last)};
}

}  // namespace

CountedSums::CountedSums(int64_t cells, double resolution)
    : cells_(cells), resolution_(resolution), can_count_(is_countable(resolution)) {}

template <class Real>
bool CountedSums::add_items(const CellNumber* cells, const Real* items, int64_t count,
                            TiledSums& exact) {
  alignas(cache_line) int64_t steps[PendingItems::capacity];
  const double scale = 1 / resolution_;
  const auto first = static_cast<std::uint64_t>(window_.first);
  const auto last = static_cast<std::uint64_t>(window_.last - 1);
  std::uint64_t signs = can_count_ ? 0 : FloatFormat<double>::sign;
  std::uint64_t sizes = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto cell = static_cast<std::uint64_t>(cells[i]);
    signs |= (cell - first) | (last - cell);
    const auto biased = bits_as<std::uint64_t>(items[i] * scale + integer_bias);
    sizes |= biased ^ bits_as<std::uint64_t>(integer_bias);  // a changed exponent: too large
    steps[i] = static_cast<int64_t>(biased - bits_as<std::uint64_t>(integer_bias));
  }
  const auto is_in_table = [&](CellNumber cell) { return cell >= 0 && cell < cells_; };
  if (signs >> 63 != 0 && !std::all_of(cells, cells + count, is_in_table)) return false;
  are_cells_close_ = rows_look_close(cells, count, bytes_of<int64_t>, far_bytes);
  if ((signs >> 63 | sizes >> (step_bits + 1)) == 0) {
    add_inside(cells, steps, count, exact);
    return true;
  }
  for (int64_t i = 0; i < count; ++i) add_one(cells[i], items[i], exact);
  if ((std::ssize(outside_) - least_items) * cells_per_item >= wanted_.size() - window_.size())
    widen_window(exact);
  return true;
}

template bool CountedSums::add_items(const CellNumber*, const float*, int64_t, TiledSums&);
template bool CountedSums::add_items(const CellNumber*, const double*, int64_t, TiledSums&);

void CountedSums::add_inside(const CellNumber* cells, const int64_t* steps, int64_t count,
                             TiledSums& exact) {
  int64_t* const counts = this->counts();
  if (!are_cells_close_) {
    STREW_UNROLL
    for (int64_t i = 0; i < count; ++i) prefetch(counts + cells[i]);
  }
  int64_t seen = 0;
  STREW_UNROLL
  for (int64_t i = 0; i < count; ++i)
    seen |= counts[cells[i]] = wrapping_sum(counts[cells[i]], steps[i]);
  for (int64_t i = 0; unlikely(is_full(seen)) && i < count; ++i) empty_if_full(cells[i], exact);
}

STREW_INLINE void CountedSums::empty_if_full(int64_t cell, TiledSums& exact) {
  if (!unlikely(is_full(counts()[cell]))) return;
  const int64_t count =
      wrapping_sum(std::exchange(counts()[cell], CountWindow::bias), -CountWindow::bias);
  exact.add_term(cell, static_cast<double>(count & ~digit_mask) * resolution_);
  exact.add_term(cell, static_cast<double>(count & digit_mask) * resolution_);
}

STREW_INLINE void CountedSums::add_one(int64_t cell, double item, TiledSums& exact) {
  if (!can_count_ || !(magnitude_of(item) < most_steps * resolution_)) {
    add_exactly(cell, item, exact);
  } else if (cell >= window_.first && cell < window_.last) {
    counts()[cell] = wrapping_sum(counts()[cell], nearest_integer(item * (1 / resolution_)));
    empty_if_full(cell, exact);
  } else {
    outside_.push_back({cell, item});
    wanted_ = hull(wanted_, {cell, cell + 1});
  }
}

void CountedSums::add_exactly(int64_t cell, double item, TiledSums& exact) const {
  const Multiple multiple = nearest_multiple(item, resolution_);
  if (multiple.term != 0) exact.add_term(cell, multiple.term);
  if (multiple.more != 0) exact.add_term(cell, multiple.more);
}

void CountedSums::widen_window(TiledSums& exact) {
  try {
    if (!memory_) memory_ = allocate_unlabelled(cells_ * bytes_of<int64_t>);
  } catch (const std::bad_alloc&) {
    can_count_ = false;  // fall back to the exact sums, which allocate only what they touch
    return flush(exact);
  }
  // Grow by an extra quarter, since sorted items will continue in the same direction.
  const int64_t ahead = window_.size() / 4;
  if (window_.size() == 0) window_ = {wanted_.first, wanted_.first};
  if (wanted_.first < window_.first) wanted_.first = max(wanted_.first - ahead, 0);
  if (wanted_.last > window_.last) wanted_.last = min(wanted_.last + ahead, cells_);
  std::fill(counts() + wanted_.first, counts() + window_.first, CountWindow::bias);
  std::fill(counts() + window_.last, counts() + wanted_.last, CountWindow::bias);
  window_ = wanted_;
  touched_ = hull(touched_, window_);
  for (const Term& term : std::exchange(outside_, {})) add_one(term.cell, term.value, exact);
}

void CountedSums::flush(TiledSums& exact) {
  for (const Term& term : std::exchange(outside_, {})) add_exactly(term.cell, term.value, exact);
  wanted_ = window_;
}

void CountedSums::clear() {
  if (2 * window_.size() < touched_.size()) {
    memory_.reset();
    touched_ = {};
  }
  window_ = wanted_ = {};
  outside_ = std::vector<Term>();
  can_count_ = is_countable(resolution_);
}

/// The user's kernel cannot prefetch the counts. So if its items are scattered over a window larger
/// than the cache, it gets none, and buffers them for `add_items`, which can.
InlineWindow CountedSums::inline_window() const {
  constexpr int64_t cached_cells = 2 * far_bytes / bytes_of<int64_t>;
  if (window_.size() == 0 || (!are_cells_close_ && window_.size() > cached_cells)) return {};
  return {reinterpret_cast<long long*>(counts() + window_.first), -window_.first, window_.size(),
          1 / resolution_};
}

int64_t CountedSums::bytes_held() const {
  return touched_.size() * bytes_of<int64_t> +
         static_cast<int64_t>(outside_.capacity() * sizeof(Term));
}

}  // namespace strew::detail
