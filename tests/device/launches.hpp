#pragma once

// As much of Kokkos' parallel dispatch as strew, its tests and its applications use. Items run from
// the last to the first, so that a kernel which relies on their order fails.

#include <typeinfo>
#include <utility>

#include "spaces.hpp"

namespace Kokkos::Impl {

/// Has the GPU call `run` on a copy of the closure.
template <class Functor, class Policy, class Closure>
struct StandInLaunch {
  StandInLaunch(Functor given_functor, Policy given_policy)
      : functor(std::move(given_functor)), policy(std::move(given_policy)) {}

  void execute() const {
    stand_in::queue_launch(
        policy.space().stream(), typeid(Functor).name(),
        [](const void* copy) { static_cast<const Closure*>(copy)->run(); },
        static_cast<const Closure*>(this), sizeof(Closure));
  }

  template <class... Arguments>
  void call(Arguments&&... arguments) const {
    if constexpr (std::is_void_v<typename Policy::work_tag>) {
      functor(arguments...);
    } else {
      functor(typename Policy::work_tag{}, arguments...);
    }
  }

  Functor functor;
  Policy policy;
};

template <class Functor, class... Traits>
class ParallelFor<Functor, RangePolicy<Traits...>, StandIn>
    : public StandInLaunch<Functor, RangePolicy<Traits...>,
                           ParallelFor<Functor, RangePolicy<Traits...>, StandIn>> {
 public:
  using ParallelFor::StandInLaunch::StandInLaunch;

  void run() const {
    for (auto i = this->policy.end(); i > this->policy.begin();) this->call(--i);
  }
};

template <class Functor, class... Traits>
class ParallelFor<Functor, MDRangePolicy<Traits...>, StandIn>
    : public StandInLaunch<Functor, MDRangePolicy<Traits...>,
                           ParallelFor<Functor, MDRangePolicy<Traits...>, StandIn>> {
 public:
  using ParallelFor::StandInLaunch::StandInLaunch;

  void run() const {
    using Policy = MDRangePolicy<Traits...>;
    const HostIterateTile<Policy, Functor, typename Policy::work_tag, void> tiles(this->policy,
                                                                                  this->functor);
    for (auto tile = this->policy.m_num_tiles; tile > 0;) tiles(--tile);
  }
};

/// Returns the total.
template <class Value, class Launch>
Value scan_backwards(const Launch& launch) {
  Value total{};
  for (auto i = launch.policy.begin(); i < launch.policy.end(); ++i) launch.call(i, total, false);
  Value after = total;
  for (auto i = launch.policy.end(); i > launch.policy.begin();) {
    Value own{};
    launch.call(--i, own, false);
    Value before = after -= own;
    launch.call(i, before, true);
  }
  return total;
}

/// Launches it with room on the GPU for its `result`, which it then waits for and copies.
template <class Launch, class Value>
void launch_for_result(Launch& launch, Value* on_host) {
  const int stream = launch.policy.space().stream();
  launch.result =
      static_cast<Value*>(stand_in::allocate(stand_in::gpu_of_stream(stream), sizeof(Value)));
  launch.Launch::StandInLaunch::execute();
  stand_in::queue_copy(stream, on_host, launch.result, sizeof(Value));
  stand_in::fence(stream);
  stand_in::release(launch.result, sizeof(Value));
}

template <class Functor, class... Traits>
class ParallelScan<Functor, RangePolicy<Traits...>, StandIn>
    : public StandInLaunch<Functor, RangePolicy<Traits...>,
                           ParallelScan<Functor, RangePolicy<Traits...>, StandIn>> {
 public:
  using ParallelScan::StandInLaunch::StandInLaunch;

  void run() const { scan_backwards<typename Functor::value_type>(*this); }
};

template <class Functor, class Value, class... Traits>
class ParallelScanWithTotal<Functor, RangePolicy<Traits...>, Value, StandIn>
    : public StandInLaunch<Functor, RangePolicy<Traits...>,
                           ParallelScanWithTotal<Functor, RangePolicy<Traits...>, Value, StandIn>> {
 public:
  ParallelScanWithTotal(const Functor& given, const RangePolicy<Traits...>& range, Value& total)
      : ParallelScanWithTotal::StandInLaunch(given, range), total_(&total) {}

  void execute() { launch_for_result(*this, total_); }
  void run() const { *result = scan_backwards<Value>(*this); }

  Value* result = nullptr;

 private:
  Value* total_;
};

/// For a sum or a reducer, such as Kokkos::Max, whose result is on the host.
template <class Functor, class Reducer, class... Traits>
class ParallelReduce<Functor, RangePolicy<Traits...>, Reducer, StandIn>
    : public StandInLaunch<Functor, RangePolicy<Traits...>,
                           ParallelReduce<Functor, RangePolicy<Traits...>, Reducer, StandIn>> {
 public:
  using Value = typename FunctorValueTraits<Functor, void>::value_type;

  template <class Result>
  ParallelReduce(const Functor& given, const RangePolicy<Traits...>& range, const Result& into)
      : ParallelReduce::StandInLaunch(given, range) {
    if constexpr (is_view<Result>::value) {
      total_ = into.data();
    } else {
      total_ = into.view().data();
      into.init(identity_);
    }
  }

  void execute() { launch_for_result(*this, total_); }

  void run() const {
    *result = identity_;
    for (auto i = this->policy.end(); i > this->policy.begin();) this->call(--i, *result);
  }

  Value* result = nullptr;

 private:
  Value identity_{};
  Value* total_ = nullptr;
};

struct StandInLane {
  struct Scratch {
    void* bytes;
    [[nodiscard]] void* get_shmem(std::size_t /*bytes*/) const { return bytes; }
  };

  [[nodiscard]] int league_size() const { return league; }
  [[nodiscard]] int league_rank() const { return team; }
  [[nodiscard]] int team_rank() const { return rank; }
  [[nodiscard]] Scratch team_scratch(int /*level*/) const { return {scratch}; }
  static void team_barrier() { stand_in::team_barrier(); }

  const void* closure;
  int league;
  int team;
  int rank;
  void* scratch;
};

template <class... Properties>
class TeamPolicyInternal<StandIn, Properties...> : public PolicyTraits<Properties...> {
 public:
  using traits = PolicyTraits<Properties...>;
  using member_type = StandInLane;

  TeamPolicyInternal(const StandIn& space, int teams, int lanes, int /*vector_length*/)
      : league(teams), team(lanes), space_(space) {
    constexpr int bound = traits::launch_bounds::maxTperB;
    if (lanes < 1 || lanes > (bound > 0 ? bound : stand_in::max_team_size))
      stand_in::fail("a team has too many lanes, or none");
  }

  TeamPolicyInternal& set_scratch_size(int /*level*/, const PerTeamValue& bytes) {
    if (bytes.value > stand_in::max_scratch_bytes) stand_in::fail("a team has too much scratch");
    scratch_bytes = static_cast<std::size_t>(bytes.value);
    return *this;
  }
  [[nodiscard]] const StandIn& space() const { return space_; }

  int league;
  int team;
  std::size_t scratch_bytes = 0;

 private:
  StandIn space_;
};

template <class Functor, class... Traits>
class ParallelFor<Functor, TeamPolicy<Traits...>, StandIn>
    : public StandInLaunch<Functor, TeamPolicy<Traits...>,
                           ParallelFor<Functor, TeamPolicy<Traits...>, StandIn>> {
 public:
  using ParallelFor::StandInLaunch::StandInLaunch;

  void run() const {
    const stand_in::Lane run_lane = [](const void* first, int rank, void* scratch) {
      StandInLane lane = *static_cast<const StandInLane*>(first);
      lane.rank = rank;
      lane.scratch = scratch;
      static_cast<const ParallelFor*>(lane.closure)->call(lane);
    };
    for (int team = this->policy.league; team-- > 0;) {
      const StandInLane first{this, this->policy.league, team, 0, nullptr};
      stand_in::run_team(run_lane, &first, this->policy.team, this->policy.scratch_bytes);
    }
  }
};

}  // namespace Kokkos::Impl
