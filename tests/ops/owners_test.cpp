// Sharing a scatter among threads without a sort: `direct`, `binned` and a plan's segments, on the
// indices and layouts that simulations have.

#include <cmath>
#include <complex>
#include <numeric>

#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

enum class Numbering : std::uint8_t { banded, periodic, stencil, scattered, tallies, hub };

std::vector<int64_t> rows_of(RandomCase& random, Numbering numbering, int64_t count,
                             int64_t extent) {
  const auto band = random.pick<int64_t>({1, 20, 1 + extent / 8});
  std::vector<int64_t> rows(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t near = i * extent / count;
    switch (numbering) {
      case Numbering::banded: rows[i] = std::min(near + random.below(band), extent - 1); break;
      case Numbering::periodic: rows[i] = (near + random.below(band) + extent / 3) % extent; break;
      case Numbering::stencil: rows[i] = (i / 4 + i % 2 + i / 2 % 2 * (extent / 2)) % extent; break;
      case Numbering::scattered: rows[i] = random.below(extent); break;
      case Numbering::tallies: rows[i] = random.below(1 + random.below(extent)); break;
      case Numbering::hub: rows[i] = random.one_in(band < 20 ? 2 : 50) ? extent / 2 : near; break;
    }
  }
  return rows;
}

/// A matrix or an array of matrices over `storage`: row-major, column-major, or with padded rows.
Tensor laid_out(const Tensor& storage, const Shape& shape, int64_t layout) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int d = 0; d < shape.rank(); ++d) {
    const int dim = layout == 1 ? d : shape.rank() - 1 - d;
    strides[dim] = stride;
    stride *= shape[dim] + (layout == 2 && d == 0 ? 1 : 0);
  }
  return restrided(storage, shape, strides);
}

/// The indices, sizes and threads of a random call, and the checks that run it.
struct MeshCase {
  explicit MeshCase(int seed) : random(seed) {
    std::vector<int64_t> rows =
        rows_of(random, static_cast<Numbering>(seed % 6), cells * corners, extent);
    const bool has_odd_indices = random.one_in(3);
    const int base = random.one_in(5) ? 1 : 0;
    for (int64_t& row : rows) {
      row += base;
      if (has_odd_indices && random.one_in(2000) && (bounds == Bounds::skip || base == 0))
        row -= extent;
    }
    const bool is_left = random.one_in(3);
    std::vector<int64_t> stored(rows.size());
    for (int64_t i = 0; i < cells * corners; ++i)
      stored[is_left ? i % corners * cells + i / corners : i] = rows[i];
    const Tensor all =
        random.one_in(3)
            ? upload(context, stored, {cells * corners})
            : upload(context, std::vector<int>(stored.begin(), stored.end()), {cells * corners});
    index.emplace(laid_out(all, {cells, corners}, is_left ? 1 : 0), base);
  }

  template <class T>
  std::vector<T> values(int64_t count) {
    std::vector<T> drawn(count);
    for (T& value : drawn)
      value =
          static_cast<T>(random.below(2001) - 1000) / static_cast<T>(std::is_integral_v<T> ? 1 : 7);
    if constexpr (requires { drawn[0].imag(); }) {
      for (T& value : drawn) value *= T(1, 3);
    }
    return drawn;
  }

  template <class T>
  void check_scatters();
  template <class T>
  void check_exact_sums();
  void check_gather(int seed);

  RandomCase random;
  Context context = context_for({.threads = random.pick<int64_t>({1, 2, 3, 7, 64})});
  int64_t corners = random.pick<int64_t>({1, 4, 6});
  int64_t cells = (34'000 + random.below(40'000)) / corners;
  int64_t extent = random.pick<int64_t>({3, 100, 900, 9000, 140'000});
  int64_t width = random.pick<int64_t>({1, 1, 2, 3, 5, 8, 9, 11});
  Bounds bounds = random.pick<Bounds>({Bounds::error, Bounds::skip});
  std::optional<Index> index;
};

template <class T>
void MeshCase::check_scatters() {
  const int64_t room = cells * corners * (width + 1);
  const Tensor src =
      laid_out(upload(context, values<T>(room), {room}), {cells, corners, width}, random.below(3));
  const std::vector<T> own = values<T>(extent * (width + 1));
  const int64_t layout = random.below(3);
  const auto reduce =
      random.pick<Reduce>({Reduce::sum, Reduce::sum, Reduce::sum, Reduce::amax, Reduce::assign,
                           std::is_integral_v<T> ? Reduce::amin : Reduce::mean});
  const bool include_self = !random.one_in(3);
  // A plan may be used with another number of threads than it was made with.
  Context planner =
      context_for({.threads = random.one_in(4) ? 5 : Runtime::of(context).device.threads});
  const Plan plan(planner, *index, extent, {.bounds = bounds});

  const auto results_of = [&](Strategy strategy, bool is_planned) {
    const Tensor table = upload(context, own, {std::ssize(own)});
    const Tensor rows = laid_out(table, {extent, width}, layout);
    const ScatterOptions options{
        .reduce = reduce, .include_self = include_self, .bounds = bounds, .strategy = strategy};
    is_planned ? plan.reduce(context, rows, src, options)
               : index_reduce(context, rows, 0, *index, src, options);
    std::vector<T> results = download<T>(context, table);
    if constexpr (!std::is_integral_v<T>) {
      const GatherOptions backward{.bounds = bounds, .strategy = strategy};
      is_planned ? plan.gather_backward(context, rows, src, backward)
                 : index_select_backward(context, rows, 0, *index, src, backward);
      std::ranges::copy(download<T>(context, table), std::back_inserter(results));
    }
    return results;
  };
  const std::vector<T> sorted = results_of(Strategy::strided, false);
  std::vector<Strategy> strategies{Strategy::automatic};
  if (extent <= cells * corners) strategies.push_back(Strategy::direct);
  if (width == 1 || width * bytes_of<T> <= threshold::narrow_row_bytes)
    strategies.push_back(Strategy::binned);
  for (const Strategy strategy : strategies) {
    for (const bool is_planned : {false, true})
      EXPECT_TRUE(results_of(strategy, is_planned) == sorted)
          << name_of(strategy) << (is_planned ? ", planned" : "");
  }
}

TEST(Owners, ScattersGiveTheBitsOfASort) {
  for (int seed = 0; seed < 130 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    MeshCase mesh(seed);
    if (seed % 5 < 2) mesh.check_scatters<double>();
    if (seed % 5 == 2 || seed % 5 == 3) mesh.check_scatters<float>();
    if (seed % 5 == 4) mesh.check_scatters<std::int16_t>();
  }
}

void MeshCase::check_gather(int seed) {
  // Half of the results then bypass the cache.
  if (seed % 2 == 0) Runtime::of(context).device.shared_cache_bytes = 1;
  const int64_t size = extent * (width + 1);
  const Tensor table =
      laid_out(upload(context, values<float>(size), {size}), {extent, width}, random.below(3));
  const int64_t layout = random.below(3);
  const int64_t room = cells * corners * (width + 1);
  const auto result_of = [&](Strategy strategy) {
    const Tensor all = upload(context, std::vector<float>(room + 1, 7), {room + 1});
    index_select(context,
                 laid_out(restrided(all, {room}, {1}, seed % 3 == 0 ? 1 : 0),
                          {cells, corners, width}, layout),
                 table, 0, *index, {.bounds = bounds, .fill = 3, .strategy = strategy});
    return download<float>(context, all);
  };
  EXPECT_TRUE(result_of(Strategy::automatic) == result_of(Strategy::team));
}

TEST(Owners, GathersGiveWhatTeamsDo) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    MeshCase(seed).check_gather(seed);
  }
}

// The lengths lie on both sides of a full run and of a full run of runs, with the own value.
TEST(Owners, ListsEndAtEveryKindOfBoundary) {
  RandomCase random(1);
  std::vector<int> rows;
  int extent = 0;
  for (const int length : {254, 255, 256, 511, 512, 65'279, 65'535, 65'536, 65'791, 140'000})
    rows.insert(rows.end(), length, extent++);
  for (std::size_t i = rows.size(); i > 1; --i)
    std::swap(rows[i - 1], rows[random.below(static_cast<int64_t>(i))]);
  constexpr int64_t width = 2;
  const std::vector<float> source = noise(random, std::ssize(rows) * width);
  const std::vector<float> expected = sums_in_runs(rows, extent, width, source, width);
  for (const int64_t threads : {1, 3}) {
    Context context = context_for({.threads = threads});
    const Tensor index = upload(context, rows, {std::ssize(rows)});
    const Tensor src = upload(context, source, {std::ssize(rows), width});
    const Plan plan(context, index, extent);
    for (const Strategy strategy : {Strategy::direct, Strategy::binned}) {
      const Tensor table = filled(context, DType::float32, {extent, width}, 7);
      index_select_backward(context, table, 0, index, src, {.strategy = strategy});
      EXPECT_TRUE(download<float>(context, table) == expected) << name_of(strategy);
      plan.gather_backward(context, table, src, {.strategy = strategy});
      EXPECT_TRUE(download<float>(context, table) == expected) << name_of(strategy) << ", planned";
    }
  }
}

// An owner counts runs only if its longest list needs that. The other two rows must not change.
TEST(Owners, MeansAndListsWithoutTheOwnValueEndTheirRunsAlike) {
  RandomCase random(4);
  Context context = context_for({.threads = 3});
  for (const int64_t length : {255, 256, 257, 512, 65'535, 65'536, 65'537}) {
    const Tensor index = upload(context, std::vector<int>(length, 1), {length});
    const Tensor src = upload(context, noise(random, length * 2), {length, 2});
    const std::vector<float> own = noise(random, 6);
    const Plan plan(context, index, 3);
    for (const ScatterOptions& given : {ScatterOptions{.reduce = Reduce::mean},
                                        {.reduce = Reduce::mean, .include_self = false},
                                        {.reduce = Reduce::sum, .include_self = false}}) {
      const auto result_of = [&](Strategy strategy, bool is_planned) {
        ScatterOptions options = given;
        options.strategy = strategy;
        const Tensor table = upload(context, own, {3, 2});
        is_planned ? plan.reduce(context, table, src, options)
                   : index_reduce(context, table, 0, index, src, options);
        return download<float>(context, table);
      };
      const std::vector<float> sorted = result_of(Strategy::strided, false);
      EXPECT_EQ(result_of(Strategy::direct, false), sorted) << length;
      EXPECT_EQ(result_of(Strategy::direct, true), sorted) << length << ", planned";
    }
  }
}

// Every value is one, so any order gives the same results.
TEST(Owners, APlanOfLongListsServesEveryReduction) {
  Context context = context_for({.threads = 2});
  constexpr int64_t extent = 64;
  std::vector<int> rows(extent * 1000);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<int>(i % extent);
  const Plan plan(context, upload(context, rows, {std::ssize(rows)}), extent);
  for (const DType dtype : {DType::complex64, DType::float64, DType::int32}) {
    for (const Reduce reduce : every<Reduce>()) {
      if (is_complex(dtype) && reduce >= Reduce::amin) continue;
      for (const Order order : every<Order>()) {
        if (order == Order::exact && reduce == Reduce::prod && !is_integer(dtype)) continue;
        const Tensor table = filled(context, dtype, {extent}, 1);
        plan.reduce(context, table, filled(context, dtype, {}, 1),
                    {.reduce = reduce, .order = order});
        EXPECT_TRUE(holds(
            table, values_of(filled(context, dtype, {extent}, reduce == Reduce::sum ? 1001 : 1))))
            << name_of(dtype) << ' ' << name_of(reduce) << ' ' << name_of(order);
      }
    }
  }
}

template <class Real>
void check_extremes_of_all_pairs(Reduce reduce, int64_t width, bool include_self) {
  using Limits = std::numeric_limits<Real>;
  const std::vector<Real> rising{-Limits::infinity(),  -1, -Limits::denorm_min(), -Real{0}, 0,
                                 Limits::denorm_min(), 1,  Limits::infinity()};
  std::vector<Real> all = rising;
  all.insert(all.end(), {Limits::quiet_NaN(), -Limits::quiet_NaN()});
  const int64_t pairs = std::ssize(all) * std::ssize(all);
  // Each column has every pair, in rows of its own.
  const auto places_at = [&](int64_t element) {
    return std::div((element / width + element % width) % pairs, std::ssize(all));
  };
  std::vector<Real> own, added;
  for (int64_t i = 0; i < pairs * width; ++i) {
    own.push_back(all[places_at(i).quot]);
    added.push_back(all[places_at(i).rem]);
  }
  std::vector<int> rows(pairs);
  std::iota(rows.begin(), rows.end(), 0);
  Context context = context_for({.threads = 1});
  const Tensor table = upload(context, own, {pairs, width});
  index_reduce(context, table, 0, upload(context, rows, {pairs}),
               upload(context, added, {pairs, width}),
               {.reduce = reduce, .include_self = include_self, .strategy = Strategy::direct});
  const std::vector<Real> results = download<Real>(context, table);
  for (int64_t i = 0; i < pairs * width; ++i) {
    const auto places = places_at(i);
    const auto [low, high] = std::minmax(include_self ? places.quot : places.rem, places.rem);
    const Real expected = all[reduce == Reduce::amax || std::isnan(all[high]) ? high : low];
    EXPECT_TRUE(std::isnan(expected)
                    ? std::isnan(results[i])
                    : results[i] == expected && std::signbit(results[i]) == std::signbit(expected))
        << name_of(reduce) << " of " << own[i] << " and " << added[i] << " is " << results[i];
  }
}

TEST(Owners, ExtremesInPlaceKeepANanAndOrderTheZeros) {
  for (const Reduce reduce : {Reduce::amin, Reduce::amax}) {
    for (int64_t width = 1; width <= 9; ++width) {
      for (const bool include_self : {true, false}) {
        check_extremes_of_all_pairs<float>(reduce, width, include_self);
        check_extremes_of_all_pairs<double>(reduce, width, include_self);
      }
    }
  }
}

template <class T>
void MeshCase::check_exact_sums() {
  const int64_t room = cells * corners * (width + 1);
  const Tensor src = laid_out(upload(context, values<T>(room), {room}), {cells, corners, width},
                              1 + random.below(2));
  const std::vector<T> own = values<T>(extent * (width + 1));
  const int64_t layout = random.below(3);
  const Plan plan(context, *index, extent, {.bounds = bounds});
  const Reduce reduce =
      std::is_floating_point_v<T> && random.one_in(2) ? Reduce::mean : Reduce::sum;
  const bool include_self = random.one_in(2);
  const auto result_of = [&](Strategy strategy, bool is_planned) {
    const Tensor table = upload(context, own, {std::ssize(own)});
    const Tensor rows = laid_out(table, {extent, width}, layout);
    const ScatterOptions options{reduce, include_self, bounds, Order::exact, strategy};
    is_planned ? plan.reduce(context, rows, src, options)
               : index_reduce(context, rows, 0, *index, src, options);
    return download<T>(context, table);
  };
  const std::vector<T> sorted = result_of(Strategy::strided, false);
  EXPECT_TRUE(result_of(Strategy::chunked, false) == sorted);
  EXPECT_TRUE(result_of(Strategy::chunked, true) == sorted);
}

TEST(Owners, ExactSumsOfCellsInAnyLayoutNeedNoSort) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    MeshCase mesh(seed);
    seed % 5 < 3 ? mesh.check_exact_sums<double>() : mesh.check_exact_sums<std::complex<float>>();
  }
}

TEST(Owners, ABadIndexLeavesTheDestinationAlone) {
  RandomCase random(2);
  constexpr int64_t count = 100'000;
  for (const Numbering numbering : {Numbering::banded, Numbering::scattered}) {
    for (const int64_t extent : {50, 60'000}) {
      Context context = context_for({.threads = 3});
      std::vector<int64_t> wide = rows_of(random, numbering, count, extent);
      std::vector<int> narrow(wide.begin(), wide.end());
      narrow[count - 77] = static_cast<int>(extent);
      wide[count - 77] = (int64_t{1} << 32) + 1;  // valid if it were cut to 32 bits
      const std::vector<float> own = noise(random, extent * 2);
      const Tensor table = upload(context, own, {extent, 2});
      for (const Tensor& index :
           {upload(context, narrow, {count}), upload(context, wide, {count})}) {
        for (const ScatterOptions& options :
             {ScatterOptions{.strategy = Strategy::direct},
              {.strategy = Strategy::binned},
              {.reduce = Reduce::mean, .include_self = false, .strategy = Strategy::direct}}) {
          EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                                 index_reduce(context, table, 0, index,
                                              filled(context, DType::float32, {}, 1), options);
                               }),
                               "99923"));
          EXPECT_TRUE(download<float>(context, table) == own);
        }
      }
    }
  }
}

TEST(Owners, AWholeNodeUpdatesAMeshInPlaceAndAPlanReadsNoIndex) {
  if (on_gpu) GTEST_SKIP() << "it is about the strategies of CPUs";
  RandomCase random(3);
  constexpr int64_t count = 1'000'000;
  constexpr int64_t extent = 120'000;
  std::vector<int> rows(count);
  for (int64_t i = 0; i < count; ++i)
    rows[i] = static_cast<int>((i / 8 + random.below(300)) % extent);
  Context context = context_for({.threads = 128});
  const Tensor index = upload(context, rows, {count});
  const Tensor table = laid_out(filled(DType::float64, {extent * 3}, 0), {extent, 3}, 1);
  const Tensor src =
      laid_out(upload(context, std::vector<double>(count * 3), {count * 3}), {count, 3}, 1);
  const auto labels_of = [&](const std::function<void()>& call) {
    std::string labels;
    for (const Launch& launch : Launches(context, call)) labels += launch.label + " ";
    return labels;
  };
  EXPECT_EQ(labels_of([&] { index_reduce(context, table, 0, index, src); }),
            "strew::sample strew::survey strew::sample strew::update_in_place ");
  const Plan plan(context, index, extent);
  EXPECT_EQ(labels_of([&] { plan.reduce(context, table, src); }), "strew::update_in_place ");
  const ScatterOptions average{.reduce = Reduce::mean, .include_self = false};
  EXPECT_EQ(labels_of([&] { plan.reduce(context, table, src, average); }),
            "strew::update_in_place ");
}

}  // namespace
}  // namespace strew::test
