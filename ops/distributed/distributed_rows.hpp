#pragma once

#include "ops/core/layout.hpp"
#include "ops/distributed/partial_sums.hpp"
#include "strew/plan.hpp"

namespace strew::detail {

class DistributedRows;

/// A gather or a reduction whose operands are checked, and whose rows are packed.
struct Exchange {
  using Complete = std::function<void(Context&, const Tensor& destination, const Tensor& arrived)>;

  std::shared_ptr<const DistributedRows> plan;
  const Runtime* begun_on;
  Transfer transfer;
  Tensor destination;
  Complete complete;  ///< unpacks; empty if the rows are received into the destination

  void finish(Context& context);
};

/// The implementation of DistributedPlan.
class DistributedRows : public std::enable_shared_from_this<DistributedRows> {
 public:
  static constexpr const char* name = "DistributedPlan";

  DistributedRows(Context& context, const Communicator& communicator, const Index& index,
                  const RowRange& owned, const DistributedOptions& options);
  /// For `for_exports`.
  DistributedRows(Context& context, const Communicator& communicator, const Index& rows,
                  const Index& ranks, int64_t count);

  [[nodiscard]] int64_t index_count() const { return element_count(shape_); }
  void require_reachable(const Runtime& runtime) const;

  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options) const;
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options) const;
  std::unique_ptr<Exchange> begin_gather(Context& context, const Tensor& result,
                                         const ConstTensor& input,
                                         const GatherOptions& options) const;
  std::unique_ptr<Exchange> begin_reduce(Context& context, const Tensor& input,
                                         const ConstTensor& src,
                                         const ScatterOptions& options) const;
  void contribute(Context& context, const Tensor& view, const AccumulatorHandle& sums) const;
  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options) const;

 private:
  /// The checked operands of `reduce` or `gather_backward`. They are valid during their Call.
  struct Scatter {
    Tensor table;
    const char* operand;
    ConstTensor src;
    Reduction reduction;
    RowForm form;
    bool is_broadcast = false;
  };

  [[nodiscard]] Shape selected_from(const ConstTensor& table) const;
  /// Empty if the plan was made only for gathers.
  [[nodiscard]] const Route& route_to_owners() const;

  [[nodiscard]] Exchange prepare_gather(Context& context, const Tensor& result,
                                        const ConstTensor& input,
                                        const GatherOptions& options) const;
  [[nodiscard]] Exchange pack_rows(Context& context, const Tensor& result, const ConstTensor& input,
                                   const RowForm& form, GatherOptions options) const;

  [[nodiscard]] Scatter checked_scatter(const Call& call, const Tensor& input,
                                        const ConstTensor& src,
                                        const ScatterOptions& options) const;
  [[nodiscard]] Exchange pack_contributions(Context& context, const Scatter& scatter) const;
  void scatter_on_all(Context& context, const Scatter& scatter) const;

  /// Agrees with the other ranks and runs the exchange. Call it inside `call_.run`.
  void run_on_all(Context& context, Exchange exchange, Strategy forced) const;

  /// The local plan that reduces the contributions which `exchange_` receives.
  const Plan& local_plan(Context& context) const;

  DistributedCall call_;
  int64_t owned_;
  Shape shape_;                                  ///< of the index
  std::optional<Halo> halo_;                     ///< for `gather` and `reduce_backward`
  std::shared_ptr<const RowExchange> exchange_;  ///< for all but `gather`
  mutable std::optional<Plan> local_plan_;

  /// Whether exact sums send one partial sum per row instead of every contribution. The first such
  /// call builds `partial_sums_` from `sent_rows_`.
  bool sends_partial_sums_ = false;
  mutable HostKeys sent_rows_;
  mutable std::optional<PartialSumPlan> partial_sums_;
};

}  // namespace strew::detail
