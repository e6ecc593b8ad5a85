#include "ops/accumulator/accumulator_state.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <set>

#include "ops/core/names.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {
namespace {

/// The View allocation that each live accumulator holds, to tell the accumulators' share of its
/// reference count from the caller's.
struct HeldAllocations {
  std::mutex mutex;
  std::multiset<const void*> all;

  /// Never destroyed, since an accumulator may be a global.
  static HeldAllocations& get() {
    static auto& instance = *new HeldAllocations;
    return instance;
  }
};

/// Rounds down to a power of two. Returns 0 (no rounding) if every value of the type is a multiple
/// of that anyway.
double checked_resolution(double given, DType dtype) {
  if (!(given >= 0) || std::isinf(given))
    reject("the resolution is ", given, ", but must be finite and not negative");
  const double resolution = given > 0 ? std::ldexp(1.0, std::ilogb(given)) : 0;
  const double finest = dtype == DType::float64 ? std::numeric_limits<double>::denorm_min()
                                                : std::numeric_limits<float>::denorm_min();
  return resolution > finest ? resolution : 0;
}

}  // namespace

AccumulatorState::AccumulatorState(Context& context, const Tensor& view, HeldView held,
                                   AccumulatorOptions options, int64_t* steps)
    : view_(view),
      held_(std::move(held)),
      site_(Runtime::of(context).site()),
      dims_(view.strides()),
      exceptions_in_flight_(std::uncaught_exceptions()) {
  const Call call = held_.copy ? Call(context, view, "the View") : Call(context);
  if (options.range_bits < 0)
    reject("range_bits is ", options.range_bits, ", but must not be negative");
  resolution_ = options.resolution = checked_resolution(options.resolution, view.dtype());

  // Cells are numbered without gaps, in the order of the View's memory.
  int64_t inner = view.size();
  for (const int dim : dims_) steps[dim] = inner /= max(view.shape()[dim], 1);
  for (int dim = 0; dim < view.rank(); ++dim) steps_.push_back(steps[dim]);

  // In a GPU build, kernels on the host use the cells too.
  if (on_gpu || call.runtime().device.is_gpu)
    cells.emplace(call.runtime(), view.size(), view.dtype(), options);
  if (!on_gpu)
    threads.emplace(view.size(), view.dtype(), options.resolution,
                    cells ? &cells->handle() : nullptr);

  const std::lock_guard lock(HeldAllocations::get().mutex);
  HeldAllocations::get().all.insert(held_.allocation);
}

AccumulatorState::~AccumulatorState() {
  // During stack unwinding, uncontributed items are expected and not worth a report.
  if (std::uncaught_exceptions() <= exceptions_in_flight_ && is_kokkos_running()) {
    try {
      rescue_items();
    } catch (const std::exception& error) {
      std::cerr << "strew: error: " << error.what() << '\n';
    }
  }
  HeldAllocations& held = HeldAllocations::get();
  const std::lock_guard lock(held.mutex);
  held.all.erase(held.all.find(held_.allocation));
}

/// Reports uncontributed items on stderr, since a destructor cannot throw. Adds them to the View
/// only if someone else is known to still hold it.
void AccumulatorState::rescue_items() {
  const bool has_any = has_items();
  if (!has_any && !was_reset_with_items) return;
  const bool can_add = has_any && held_.allocation != nullptr && !is_last_owner_of_view();
  std::cerr << text("strew: error: an Accumulator or ScatterView of shape ", view_.shape(),
                    " was destroyed, and had items that were never contributed. They ",
                    can_add ? "reach the View only now" : "are lost",
                    ". Call contribute before the View is read, whether or not the ScatterView is "
                    "duplicated\n");
  if (!can_add) return;
  Context context = own_context();
  as_operator("contribute", [&] { contribute(context); });
}

/// Prefers a default context, since the execution space instance that the accumulator was made on
/// may be gone. That instance is used only if the cells are on another GPU.
Context AccumulatorState::own_context() const {
  if (site_.memory == Memory::host) return Runtime::host_context();
  Context context;
  return cells->why_unreachable(Runtime::of(context)).empty() ? std::move(context)
                                                              : Context(*site_.space);
}

bool AccumulatorState::is_last_owner_of_view() const {
  if (held_.allocation == nullptr) return false;
  const std::lock_guard lock(HeldAllocations::get().mutex);
  return static_cast<std::size_t>(held_.use_count(held_.copy.get())) <=
         HeldAllocations::get().all.count(held_.allocation);
}

void AccumulatorState::prepare(const Runtime& runtime) const {
  if (const auto why = cells ? cells->why_unreachable(runtime) : ""; !why.empty())
    reject("the Accumulator is ", why);
  if (runtime.is_on_host()) runtime.fence();
  if (threads) threads->require_no_access();
}

bool AccumulatorState::has_items(Context& context) const {
  prepare(Runtime::of(context));
  return threads ? threads->has_items() : cells->has_items(Runtime::of(context));
}

bool AccumulatorState::has_items() const {
  if (threads) return threads->has_items();
  fence_all_instances();
  Context context = own_context();
  return has_items(context);
}

void AccumulatorState::contribute(Context& context) {
  if (view_.size() > 0 && is_last_owner_of_view()) {
    reject(
        "nothing but the accumulator holds its View any more, as after Kokkos::resize or realloc, "
        "so nobody would see the sums. They are kept: pass contribute a View with the old extents, "
        "or reset them. Make a new Accumulator for the new View");
  }
  contribute(context, view_, false);
}

void AccumulatorState::contribute(Context& context, const Tensor& view, bool keeps_sums,
                                  int64_t ghost_rows) {
  Runtime& runtime = Runtime::of(context);
  prepare(runtime);
  require_suits(view);
  const Call call(context, view, "the View");
  StridedLoop elements;
  for (const int dim : dims_) elements.push({view.shape()[dim], {.table = view.strides()[dim]}});

  WrittenCells written;
  if (ghost_rows > 0 && view.size() > 0)
    written = {steps_[0] * view.shape()[0], steps_[0] * (view.shape()[0] - ghost_rows)};

  was_reset_with_items = false;
  int errors = threads ? threads->flush(runtime) : 0;
  if (errors == 0 && cells)
    errors = cells->write(runtime, elements, written, view.data(), keeps_sums);
  if (errors == 0 && !cells) threads->write(runtime, elements, written, view);
  if (errors != 0) report(runtime, errors);
  if (threads && !keeps_sums) threads->clear(false);
}

void AccumulatorState::require_suits(const ConstTensor& view) const {
  if (view.dtype() != view_.dtype()) {
    reject_type("the View is ", name_of(view.dtype()), ", but the Accumulator is ",
                name_of(view_.dtype()));
  }
  require_shape(view, "the View", view_.shape());
}

void AccumulatorState::flush(const Runtime& runtime) {
  prepare(runtime);
  const int errors = threads ? threads->flush(runtime) : 0;
  if (const int all = errors | (cells ? cells->errors(runtime) : 0); all != 0) report(runtime, all);
}

CellRows AccumulatorState::rows(int row_rank) const {
  CellRows all;
  for (int dim = 0; dim < view_.rank(); ++dim)
    (dim < row_rank ? all.rows : all.columns).push({view_.shape()[dim], {.table = steps_[dim]}});
  all.count = all.rows.size();
  return all;
}

void AccumulatorState::read(Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const {
  if (rows.count * rows.columns.size() == 0) return;
  if (cells) {
    cells->read(runtime, rows, sums);
  } else {
    threads->read(runtime, rows, sums);
  }
  std::sort(sums.extras.begin(), sums.extras.end(),
            [](const ExtraTerm& a, const ExtraTerm& b) { return a.element < b.element; });
}

void AccumulatorState::add(Runtime& runtime, const CellRows& rows, const UnroundedRows& sums,
                           const Positions& from, double sign) {
  if (rows.count * rows.columns.size() == 0) return;
  const SumsToAdd terms{sums.pairs, sums.extras.data(), std::ssize(sums.extras), from, sign};
  if (cells) return cells->add(runtime, rows, terms);
  threads->add(runtime, rows, terms);
}

void AccumulatorState::abandon(Context& context) noexcept {
  try {
    reset(context);
  } catch (const std::exception&) {  // an access is alive, or the context cannot reach the cells
    return;
  }
}

void AccumulatorState::reset(Context& context) {
  const Runtime& runtime = Runtime::of(context);
  prepare(runtime);
  if (threads) threads->clear(false);
  if (cells) cells->clear(runtime);
}

int64_t AccumulatorState::bytes() const {
  return (cells ? cells->bytes() : 0) + (threads ? threads->bytes() : 0);
}

void AccumulatorState::report(const Runtime& runtime, int errors) {
  if (threads) threads->clear(true);
  if (cells) cells->clear(runtime);
  const char* const outcome = ". The View is unchanged, and the accumulator is empty";
  if ((errors & error_flag::outside_view) != 0)
    throw IndexError(text("a kernel added outside the View, of shape ", view_.shape(), outcome));
  throw ResourceError(text(
      (errors & error_flag::out_of_memory) != 0
          ? "out of memory for the sums of a thread"
          : "too many elements have items of very different sizes, of which the largest cancel "
            "or are near overflow; raise AccumulatorOptions::range_bits, of which 2100 covers all",
      outcome));
}

}  // namespace strew::detail
