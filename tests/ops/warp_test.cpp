// How the lanes of a warp combine their items before they add to a GPU's cells. A CPU's kernels
// have no warps, so these tests simulate one with a thread for each lane.

#include <barrier>
#include <map>
#include <thread>

#include "ops/kernels/exact/cell_store.hpp"
#include "tests/support/gpus.hpp"
#include "tests/support/true_sum.hpp"

namespace strew::test {
namespace {

/// A lane that returns without calling `converged` is not active.
class SimulatedWarp {
 public:
  /// Calls body(lane) for each of the lanes at once.
  static void run(Lanes lanes, const std::function<void(int)>& body) {
    Shared shared(lane_count(lanes));
    std::vector<std::jthread> threads;
    for (; lanes != 0; lanes &= lanes - 1) {
      threads.emplace_back([&, lane = first_lane(lanes)] {
        own_warp = &shared;
        own_lane = lane;
        body(lane);
        shared.barrier.arrive_and_drop();
      });
    }
  }

  static SimulatedWarp converged() {
    own_warp->active |= Lanes{1} << own_lane;
    own_warp->barrier.arrive_and_wait();
    return {};
  }
  static int lane() { return own_lane; }

  static Lanes vote(bool is_true) {
    const Words words = exchange(is_true ? 1 : 0);
    Lanes votes = 0;
    for (int lane = 0; lane < 64; ++lane) votes |= words[lane] << lane;
    return votes & own_warp->active;
  }

  /// The word of a lane that is not active is the most misleading one: this lane's own.
  template <class Word>
  static Word shuffle(Word word, int from) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &word, sizeof word);
    const Words words = exchange(bits);
    if ((own_warp->active >> from & 1) != 0) std::memcpy(&word, &words[from], sizeof word);
    return word;
  }

 private:
  using Words = std::array<std::uint64_t, 64>;
  struct Shared {
    explicit Shared(int lanes) : barrier(lanes) {}

    std::barrier<> barrier;
    std::atomic<Lanes> active = 0;
    Words words{};
  };

  static Words exchange(std::uint64_t word) {
    own_warp->words[own_lane] = word;
    own_warp->barrier.arrive_and_wait();
    const Words words = own_warp->words;
    own_warp->barrier.arrive_and_wait();
    return words;
  }

  static inline thread_local Shared* own_warp = nullptr;
  static inline thread_local int own_lane = 0;
};

/// All of a warp of 32 or 64, or lanes with gaps.
Lanes some_lanes(std::mt19937_64& random) {
  const Lanes all = random() % 2 == 0 ? ~Lanes{0} : 0xffff'ffff;
  const Lanes half = random();
  return random() % 2 == 0 ? all : (all & (half | random())) | 1;
}

TEST(Warps, TheFirstLaneOfEachGroupGetsEachValueOnce) {
  std::mt19937_64 random(1);
  for (const int groups : {1, 1, 2, 3, 5, 9, 20, 200}) {
    const Lanes lanes = some_lanes(random);
    std::array<std::uint64_t, 64> keys{};
    for (std::uint64_t& key : keys) key = random() % groups << 32;
    std::map<std::uint64_t, Lanes> members;
    for (Lanes left = lanes; left != 0; left &= left - 1)
      members[keys[first_lane(left)]] |= left & -left;

    SimulatedWarp::run(lanes, [&](int lane) {
      const auto warp = SimulatedWarp::converged();
      const Lanes expected = members.at(keys[lane]);
      const Lanes peers = peers_of(warp, keys[lane]);
      Lanes sum = Lanes{1} << lane;
      const bool has_sum = reduce_peers(warp, peers, [&](int from, bool takes) {
        const Lanes other = SimulatedWarp::shuffle(sum, from);
        if (takes) sum += other;
      });
      EXPECT_EQ(peers, expected);
      EXPECT_EQ(has_sum, lane == first_lane(expected));
      EXPECT_TRUE(!has_sum || sum == expected);
    });
  }
}

TEST(Warps, OnlyTwoActiveNeighboursCountAsEqual) {
  const auto expect = [](bool expected, Lanes lanes, std::array<unsigned, 4> keys) {
    SimulatedWarp::run(lanes, [&](int lane) {
      EXPECT_EQ(has_equal_neighbours(SimulatedWarp::converged(), keys[lane]), expected);
    });
  };
  expect(true, 0b1111, {1, 2, 3, 3});
  expect(false, 0b1111, {1, 2, 2, 1});
  expect(false, 0b0110, {1, 1, 1, 1});
}

/// Two accumulators, one with a resolution, to which the lanes of one warp add at once.
template <class Real>
class TwoAccumulators {
 public:
  static constexpr int cells = 3;
  static constexpr double resolution = 0x1p-48;

  void add_by_warp(Lanes lanes, std::mt19937_64& random, HardValues<Real>& draw) {
    std::array<std::pair<int, Real>, 64> items{};
    const auto places = 1 + random() % (std::uint64_t{2} * cells);
    for (Lanes left = lanes; left != 0; left &= left - 1) {
      const auto place = static_cast<int>(random() % places);
      const Real item = draw();
      items[first_lane(left)] = {place, item};
      const bool is_rounded = place % 2 == 1 && std::abs(item) < 0x1p60;
      lists_[place].push_back(is_rounded ? std::nearbyint(item / resolution) * resolution : item);
    }
    SimulatedWarp::run(lanes, [&](int lane) {
      const auto [place, item] = items[lane];
      stores_[place % 2].handle().template add<Real, SimulatedWarp>(place / 2, item);
    });
  }

  void expect_true_sums() {
    StridedLoop elements;
    elements.push({cells, {.table = 2}});
    Real sums[2 * cells]{};
    for (int i = 0; i < 2; ++i)
      EXPECT_EQ(stores_[i].write(runtime(), elements, {}, sums + i, false), 0);
    for (int place = 0; place < 2 * cells; ++place) {
      lists_[place].push_back(0);
      EXPECT_TRUE(same_bits(sums[place], true_sum<Real>(lists_[place]))) << "place " << place;
    }
  }

 private:
  Runtime& runtime() { return Runtime::of(context_); }

  Context context_ = Runtime::host_context();
  CellStore stores_[2]{{runtime(), cells, dtype_of<Real>(), {}},
                       {runtime(), cells, dtype_of<Real>(), {.resolution = resolution}}};
  std::vector<double> lists_[2 * cells];
};

template <class Real>
void add_hard_values_by_warps(int seed) {
  SCOPED_TRACE(text("seed ", seed));
  std::mt19937_64 random(seed);
  HardValues<Real> draw(seed);
  TwoAccumulators<Real> sums;
  for (int warp = 0; warp < 3; ++warp) sums.add_by_warp(some_lanes(random), random, draw);
  sums.expect_true_sums();
}

TEST(Warps, LanesThatShareACellLoseNothing) {
  for (int seed = 0; seed < 2 * HardValues<double>::kinds; ++seed) {
    add_hard_values_by_warps<double>(seed);
    add_hard_values_by_warps<float>(seed);
  }
}

TEST(Warps, LanesThatShareACellAddToItOnce) {
  Context context = Runtime::host_context();
  const CellStore store(Runtime::of(context), 1, DType::float64, {});
  // Level 0 rounds each single item off to the next level, but can take their sum.
  store.handle().add(0, 0x1p57);
  SimulatedWarp::run(0xffff'ffff, [&](int) { store.handle().add<double, SimulatedWarp>(0, 1.0); });
  EXPECT_EQ(store.handle().words[0], 0x1p57 + 32);
}

}  // namespace
}  // namespace strew::test
