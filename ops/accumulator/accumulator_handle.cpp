#include "ops/accumulator/accumulator_state.hpp"
#include "ops/selection/call.hpp"

namespace strew::detail {
namespace {

[[noreturn]] void reject_skipped_contribute(const char* event) {
  reject("a ScatterView ", event,
         " with items that never reached its View. Unlike Kokkos', strew's ScatterView needs "
         "contribute even if it is not duplicated");
}

}  // namespace

AccumulatorHandle::AccumulatorHandle(Context& context, const Tensor& view, HeldView held,
                                     const AccumulatorOptions& options, int64_t* steps)
    : state_(as_operator(
          "Accumulator",
          [&] { return new AccumulatorState(context, view, std::move(held), options, steps); })),
      by_thread_(state_->threads ? state_->threads->first_lists() : no_lists.data()),
      cells_(state_->cells ? state_->cells->handle() : CellsHandle{}) {}

AccumulatorState& AccumulatorHandle::state() const {
  if (state_ == nullptr) reject("this Accumulator has no View");
  return *state_;
}

void AccumulatorHandle::contribute(Context& context) const {
  as_operator("contribute", [&] { state().contribute(context); });
}

void AccumulatorHandle::contribute(Context& context, const Tensor& view, bool keeps_sums) const {
  as_operator("contribute", [&] { state().contribute(context, view, keeps_sums); });
}

void AccumulatorHandle::reset(Context& context) const {
  if (state_ != nullptr) as_operator("reset", [&] { state_->reset(context); });
}

int64_t AccumulatorHandle::bytes() const { return state_ != nullptr ? state_->bytes() : 0; }

void AccumulatorHandle::check_replacement(const AccumulatorHandle& other) const {
  if (state_ != other.state_ && state_->references == 1 && state_->has_items())
    reject_skipped_contribute("was replaced");
}

/// One reset with pending items may be deliberate. A second one without a `contribute` in between
/// suggests a time loop that forgot to call it.
void AccumulatorHandle::check_reset(Context& context) const {
  if (!state_->has_items(context)) return;
  state_->was_reset_with_items = !state_->was_reset_with_items;
  if (!state_->was_reset_with_items) reject_skipped_contribute("was reset twice");
}

PendingItems& AccumulatorHandle::another() const {
  // Kernels often call access() on a default-constructed accumulator and never use the result. They
  // get a table of no cells, for which any item is out of bounds.
  static auto& without_view = *new ThreadTable(0, DType::float64, 0, nullptr);
  return (state_ != nullptr ? *state_->threads : without_view).free_list();
}

void AccumulatorHandle::retain(AccumulatorState* state) {
  if (state != nullptr) ++state->references;
}

void AccumulatorHandle::release(AccumulatorState* state) {
  if (state != nullptr && --state->references == 0) delete state;
}

}  // namespace strew::detail
