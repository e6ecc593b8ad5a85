#pragma once

/// \file
/// Plans and sums for data that is spread over MPI ranks. Not part of strew.hpp: link
/// strew::distributed. In a strew built without MPI, they serve one process. See docs/plans.md.
///
/// All ranks make the same calls in the same order. An error on one rank is thrown on all, unless a
/// call says that it talks only to neighbours. It is an error if ranks differ in `use` or `bounds`,
/// in a reduction's `reduce`, `include_self` or `order`, or in the type or shape of a row.
///
/// Indices are global row numbers, but a table operand holds only the rows that this rank owns.
/// Unlike a Plan, a distributed plan must not be used by two threads at once.

#ifndef STREW_WITHOUT_MPI
#include <mpi.h>
#endif

#include <concepts>
#include <memory>
#include <optional>
#include <span>

#include "strew/error.hpp"
#include "strew/gradients.hpp"

namespace strew {

template <class T, int Rank>
class Accumulator;
template <class T>
class ExactSum;

namespace detail {
class AccumulatorHandle;
class DistributedEdges;
class DistributedRows;
struct Exchange;
template <class Real>
struct LongSum;
class Ranks;
class SharedIds;

/// Gives the library access to the unrounded sums inside the public classes.
struct UnroundedAccess {
  template <class T, int Rank>
  static const AccumulatorHandle& of(const Accumulator<T, Rank>& sums) {
    return sums.handle_;
  }
  template <class T>
  static LongSum<T>& of(ExactSum<T>& sum) {
    return sum.sum_;
  }
};
}  // namespace detail

/// The ranks that take part in a call. An MPI_Comm converts to it implicitly. The first plan on an
/// MPI_Comm duplicates it, so that the plans' messages cannot mix with yours.
class Communicator {
 public:
  /// This process alone, which needs no MPI.
  Communicator();
#ifndef STREW_WITHOUT_MPI
  template <std::convertible_to<MPI_Comm> Handle>
  Communicator(const Handle& handle) : ranks_(ranks_of(handle)) {}
#endif

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// For strew's own use.
  [[nodiscard]] detail::Ranks& ranks() const { return *ranks_; }

 private:
#ifndef STREW_WITHOUT_MPI
  static std::shared_ptr<detail::Ranks> ranks_of(MPI_Comm handle);
#endif

  std::shared_ptr<detail::Ranks> ranks_;
};

/// A non-blocking gather or reduction that is in flight. Its destination must stay alive.
///
/// A rank that fails in `begin_gather` or `begin_reduce` throws from there, once its neighbours
/// have begun too. A rank that receives rows of another type or shape, or from a reduction with
/// other options, throws from `finish`, and until then may keep the sender waiting.
class [[nodiscard]] PendingExchange {
 public:
  PendingExchange();
  explicit PendingExchange(std::unique_ptr<detail::Exchange> exchange);
  PendingExchange(PendingExchange&&) noexcept;
  PendingExchange& operator=(PendingExchange&&) noexcept;
  /// If `finish` was not called, it waits for the messages and drops them. It also prints an error,
  /// unless an exception is in flight.
  ~PendingExchange();

  /// Waits for the neighbours, and writes the destination. A second call does nothing.
  void finish(Context& context);

 private:
  std::unique_ptr<detail::Exchange> exchange_;
};

struct DistributedOptions {
  std::optional<Bounds> bounds{};  ///< unset means Bounds::strict
  /// An optional global number for each contribution: integers, in the shape of the index. The
  /// contributions to a row are then combined by ascending number instead of by rank, so the result
  /// does not depend on how they are partitioned. Two for one row must not have the same number.
  /// Sums in exact order need none.
  std::optional<ConstTensor> numbers{};
  PlanUse use = PlanUse::all;  ///< the plan sets up only the communication that this needs
};

/// `index_select` and `index_reduce` along dimension 0, and their gradients. The member functions
/// work as in `Plan`, but there are no winners, and `reduce_backward` supports only Reduce::sum,
/// of a `src` that is not a scalar.
///
/// What is sent, besides a header of 128 bytes to each neighbour:
/// - `gather`, and the gradient of `reduce`: each row, once to each rank whose indices name it. A
///   plan from `for_exports` sends a row as often as it is exported.
/// - `reduce`, and the gradient of `gather`: each contribution, to the owner of its row. A scalar
///   `src` is not sent, so all ranks must pass the same value; numbers that differ are an error.
/// - A blocking floating sum or mean in exact order may send partial sums instead: three doubles
///   for each element of another rank that it adds to. It does so if, on any rank, rows have more
///   than three contributions on average, or most come from that rank itself. All ranks fall back
///   to sending contributions if a partial sum overflows or needs more doubles, as it may if a
///   row's contributions span a factor of 2^100. A plan from `for_exports`, or a call with a forced
///   `strategy`, never sends partial sums.
/// - `contribute`: two doubles for each ghost element, and a list of the rare terms that these
///   cannot hold.
///
/// A blocking `gather` or `reduce` takes one collective, so that an error is thrown on all ranks
/// before any has written. If memory runs out after that, only that rank throws. So that an illegal
/// forced `strategy` throws on all ranks, it is first tried on scratch data.
///
/// Buffers belong to the context and count as its workspace, so a repeated call allocates none,
/// even on a new plan. The first call of a kind may complete the plan, without messages, and the
/// first that falls back from partial sums may allocate again. A GPU packs its rows and sums
/// itself.
class DistributedPlan {
 public:
  /// `owned` is the range of rows that this rank holds. The ranges must cover the table exactly
  /// once, in any order, and may be empty.
  ///
  /// Each rank makes its part of the plan on the host, on one thread. That takes several
  /// collectives, and gathers all ranks' ranges. It takes no all-to-all: a rank sends row numbers
  /// only to the owners of its indices. A bad index's position is counted through all ranks'
  /// indices, in rank order.
  DistributedPlan(Context& context, const Communicator& communicator, const Index& index,
                  RowRange owned, const DistributedOptions& options = {});

  /// A plan that the senders define: this rank has `count` rows, and sends row rows(k) to rank
  /// ranks(k). `gather` then gives each rank the rows sent to it, ordered by sender and then by k.
  /// These rows are the plan's indices from then on, so `reduce` and `contribute` go the opposite
  /// way. Making it takes two collectives.
  static DistributedPlan for_exports(Context& context, const Communicator& communicator,
                                     const Index& rows, const Index& ranks, std::int64_t count);

  /// The number of this rank's indices, and so of its ghost rows.
  [[nodiscard]] std::int64_t index_count() const;

  /// `index_select`. `input` holds the owned rows.
  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options = {}) const;
  /// `index_reduce` into the owned rows.
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options = {}) const;

  /// Starts a non-blocking `gather`. `input` is read at once. Leave `result` alone until `finish`.
  ///
  /// Like `begin_reduce` and `contribute`, it talks only to neighbours, and takes no collective. An
  /// error is thrown on its own rank, and on any that still wait for that rank's rows.
  PendingExchange begin_gather(Context& context, const Tensor& result, const ConstTensor& input,
                               const GatherOptions& options = {}) const;
  /// Starts a non-blocking `reduce`. `src` is read at once, and `input` is used only by `finish`.
  PendingExchange begin_reduce(Context& context, const Tensor& input, const ConstTensor& src,
                               const ScatterOptions& options = {}) const;

  /// Adds an accumulator's sums to the View, with those of ghost rows going to their owners. Both
  /// have this rank's owned rows, and then a ghost row for each index. Each owned element becomes
  /// the exact sum of itself and of everything added to it or its ghosts on any rank. The View's
  /// ghost rows are left alone, and the sums of an index that Bounds::skip skips are dropped.
  ///
  /// The View may have any layout, and any number of dimensions after the first. All ranks need the
  /// same AccumulatorOptions::resolution. The call blocks, talks only to neighbours, and empties
  /// the accumulator even if it throws. The View is then unchanged.
  template <class T, int Rank>
  void contribute(Context& context, const Tensor& view, const Accumulator<T, Rank>& sums) const {
    contribute(context, view, detail::UnroundedAccess::of(sums));
  }

  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options = {}) const;

 private:
  explicit DistributedPlan(std::shared_ptr<const detail::DistributedRows> rows);
  void contribute(Context& context, const Tensor& view,
                  const detail::AccumulatorHandle& sums) const;

  std::shared_ptr<const detail::DistributedRows> rows_;
};

/// `gather_scatter` across ranks. The member functions work as in `EdgePlan`, but there are no
/// winners, and `reduce_backward` supports only Reduce::sum. PlanUse::gather is refused.
///
/// In every order, `reduce` sends the weights, and each source row once to every rank whose rows it
/// contributes to. It takes one collective, or two with a forced `strategy`. Its gradient takes
/// several, and sends the weights, their gradients, and each row of `grad` that is named, once.
class DistributedEdgePlan {
 public:
  /// `owned` and `src_owned` are the rows of `input` and of `src` that this rank holds.
  DistributedEdgePlan(Context& context, const Communicator& communicator, const Index& index,
                      RowRange owned, const Index& src_index, RowRange src_owned,
                      const DistributedOptions& options = {});

  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const FusedOptions& options = {}) const;
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const FusedOptions& options = {}) const;

 private:
  std::shared_ptr<const detail::DistributedEdges> edges_;
};

struct SharedIdOptions {
  Reduce reduce = Reduce::sum;
  Order order = Order::exact;
};

/// Combines entries that share a global ID and have no owner rank, such as the copies of a mesh
/// node in the elements around it. Any integer is an ID, and may appear any number of times, on any
/// ranks. An operand's shape is that of `ids`, followed by that of one entry.
///
/// A call has one round of messages, in which the ranks that share an ID send each other their
/// entries of it. For an ID that all ranks have, `total` is cheaper. While the plan is made, each
/// ID goes to a rank that its hash picks, so a rank then sends to most others.
class SharedIdPlan {
 public:
  SharedIdPlan(Context& context, const Communicator& communicator, const ConstTensor& ids);

  /// Replaces each entry with the reduction, by default the sum, of all entries that have its ID,
  /// on all ranks. In fixed order, entries are combined by rank and then by position. Order::any
  /// does the same, so that all ranks get one result. It takes one collective.
  void reduce(Context& context, const Tensor& values, const SharedIdOptions& options = {}) const;

  /// Each element becomes the exact sum of itself and of all that was given to any entry with its
  /// ID, on all ranks. The rest is as for DistributedPlan::contribute.
  template <class T, int Rank>
  void contribute(Context& context, const Tensor& view, const Accumulator<T, Rank>& sums) const {
    contribute(context, view, detail::UnroundedAccess::of(sums));
  }

 private:
  void contribute(Context& context, const Tensor& view,
                  const detail::AccumulatorHandle& sums) const;

  std::shared_ptr<const detail::SharedIds> ids_;
};

///@{
/// `total` and `dot` of the operands of all ranks together, in one MPI_Allreduce of about 700
/// bytes. They are always in exact order, so it does not matter how the elements are split.
double total(Context& context, const Communicator& communicator, const ConstTensor& src);
double dot(Context& context, const Communicator& communicator, const ConstTensor& src,
           const ConstTensor& weights);
///@}

/// Replaces each sum, which must be in host memory, by the exact sum over all ranks, without
/// rounding. It takes one MPI_Allreduce, of about 600 bytes for each double, and all ranks must
/// pass the same number of sums.
void all_reduce(const Communicator& communicator, std::span<ExactSum<float>> sums);
void all_reduce(const Communicator& communicator, std::span<ExactSum<double>> sums);
template <class T>
void all_reduce(const Communicator& communicator, ExactSum<T>& sum) {
  all_reduce(communicator, std::span(&sum, 1));
}

}  // namespace strew
