// Electrostatic particle-in-cell in one periodic dimension: two cold beams of electrons run through
// each other, and a ripple grows. The particles move, so every step has new indices and no plan.
// Time is in units of the inverse plasma frequency.

#include <numbers>
#include <numeric>

#include <strew/accumulator.hpp>
#include <strew/app.hpp>

using namespace strew::app;

namespace pic {

constexpr double two_pi = 2 * std::numbers::pi;

struct Settings {
  Input positions{};
  Input velocities{};
  int particles = 200'000;
  int cells = 128;
  int steps = 400;
  double length = 10;
  double speed = 1;
  double dt = 0.1;
  strew::Order order = strew::Order::fixed;
  int shuffle = 0;
};

struct Particles {
  Vector<double> x;
  Vector<double> v;
};

/// Evenly spaced, but for a ripple as long as the box.
Particles two_beams(const Settings& s) {
  const int count = s.particles / 2 * 2;
  Particles beams{new_vector<double>("the particles", count),
                  new_vector<double>("the particles", count)};
  const double length = s.length;
  const double speed = s.speed;
  for_each(
      "beams", count, KOKKOS_LAMBDA(int i) {
        const int pair = i / 2;
        const double share = (2.0 * pair + 1) / count;
        beams.x(i) = length * (share + 1e-6 * sin(two_pi * share));
        beams.v(i) = i % 2 == 0 ? speed : -speed;
      });
  return beams;
}

/// For each particle, a new place at random.
Vector<int> shuffled_places(Run& run, int count, int seed) {
  std::vector<int> places(static_cast<std::size_t>(count));
  std::iota(places.begin(), places.end(), 0);
  const Random random{static_cast<std::uint64_t>(seed)};
  for (int i = 1; i < count; ++i)
    std::iter_swap(places.begin() + i, places.begin() + random.below(i, i + 1));
  return to_vector<int>(run, tensor_of(places));
}

/// Linear weighting: a particle is split between the two nodes of its cell, with weights (`shares`)
/// that sum to 1. Each matrix has a row for the left nodes and one for the right ones.
struct Stencils {
  Vector<int> cells;
  Matrix<double> shares;
  Matrix<double> fields;  // at those two nodes
};

/// Brings a position back into the box, and finds its stencil.
KOKKOS_INLINE_FUNCTION void place(const Particles& particles, const Stencils& stencils, int i,
                                  double x, double length, int cells) {
  if (x < 0 || x >= length) x -= length * floor(x / length);
  const double scaled = x * (cells / length);
  // Rounding may leave it just outside.
  const int cell = scaled >= cells ? cells - 1 : scaled > 0 ? static_cast<int>(scaled) : 0;
  particles.x(i) = x;
  stencils.cells(i) = cell;
  stencils.shares(1, i) = scaled - cell;
  stencils.shares(0, i) = 1 - (scaled - cell);
}

/// Leapfrog: a kick by the field, and then a drift.
void push(const Particles& particles, const Stencils& at, double kick, double drift, double length,
          int cells) {
  for_each(
      "push", particles.x.extent_int(0), KOKKOS_LAMBDA(int i) {
        const double field = at.shares(0, i) * at.fields(0, i) + at.shares(1, i) * at.fields(1, i);
        const double v = particles.v(i) -= kick * field;
        place(particles, at, i, particles.x(i) + drift * v, length, cells);
      });
}

struct Grid {
  Matrix<double> deposit;  // what each cell gives to its two nodes
  Vector<double> charge;   // at each node, with the ions' even background
  Vector<double> field;
  Matrix<double> ends;  // the field at the two nodes of each cell
};

/// Adds from inside a kernel, as one would with a ScatterView, but exactly.
void deposit_exactly(const strew::Accumulator<double, 2>& sums, const Stencils& at) {
  for_each(
      "deposit", at.cells.extent_int(0), KOKKOS_LAMBDA(int i) {
        auto deposit = sums.access();
        deposit(0, at.cells(i)) += at.shares(0, i);
        deposit(1, at.cells(i)) += at.shares(1, i);
      });
}

/// Gauss's law is a running sum here. One thread forms it, as a parallel scan has no fixed order.
void solve_field(const Grid& grid, int particles, double length) {
  const int cells = grid.field.extent_int(0);
  for_each(
      "field", 1, KOKKOS_LAMBDA(int) {
        double left = 0;
        double sum = 0;
        for (int n = 0; n < cells; ++n) {
          const double electrons = grid.deposit(0, n) + grid.deposit(1, n > 0 ? n - 1 : cells - 1);
          grid.charge(n) = length / cells - electrons * length / particles;
          sum += grid.field(n) = left + grid.charge(n) / 2;
          left += grid.charge(n);
        }
        for (int n = 0; n < cells; ++n) {
          grid.field(n) -= sum / cells;
          grid.ends(0, n) = grid.ends(1, n > 0 ? n - 1 : cells - 1) = grid.field(n);
        }
      });
}

/// The cosine or sine of the longest wave, at the nodes.
Vector<double> wave(int cells, double phase) {
  Vector<double> values = new_vector<double>("a wave", cells);
  for_each(
      "wave", cells,
      KOKKOS_LAMBDA(int n) { values(n) = 2 * cos(two_pi * n / cells - phase) / cells; });
  return values;
}

/// The ripple excites four modes of its wavelength. It grows at the linear rate from when the
/// unstable mode dominates until it begins to trap particles.
void check_growth(Run& run, const Settings& s, const std::vector<double>& amplitudes) {
  const double kv = two_pi / s.length * s.speed;
  // Below 0.2, shorter waves take over first. At 1, the beams become stable.
  if (kv < 0.2 || kv > 0.95)
    return run.say("not checked: the growth rate, as 2 pi speed / length is not from 0.2 to 0.95");
  const double theory = std::sqrt(std::sqrt(2 * kv * kv + 0.25) - kv * kv - 0.5);
  const auto first_above = [&](double factor) {
    return std::find_if(amplitudes.begin(), amplitudes.end(),
                        [&](double amplitude) { return amplitude > factor * amplitudes[0]; });
  };
  // At first, about an eighth of the ripple is in the wave that grows.
  if (s.steps * s.dt * theory < std::log(8 * 1000.0))
    return run.say("not checked: the growth rate, as the run is too short");
  const auto from = first_above(50);
  const auto to = first_above(1000);
  const double rate =
      to == amplitudes.end() ? 0 : std::log(*to / *from) / (s.dt * static_cast<double>(to - from));
  run.check(std::abs(rate / theory - 1) <= 0.03, "the growth rate is within 3% of linear theory",
            text(rate, " against ", theory));
}

void simulate(Run& run, const Settings& s) {
  strew::Context& ctx = run.context();
  Particles particles;
  if (s.positions) {
    particles.x = to_vector<double>(run, s.positions.read(strew::DType::float64, {any_extent}));
    particles.v =
        to_vector<double>(run, s.velocities.read(strew::DType::float64, {std::ssize(particles.x)}));
  } else {
    particles = two_beams(s);
  }
  const int count = particles.x.extent_int(0);
  run.say(text(count, " particles, ", s.cells, " cells"));
  Vector<int> places;
  if (s.shuffle != 0) {
    places = shuffled_places(run, count, s.shuffle);
    for (const auto& values : {particles.x, particles.v}) strew::put(ctx, values, places, values);
  }
  const Stencils stencils{new_vector<int>("the particles", count),
                          new_matrix<double>("the particles", 2, count),
                          new_matrix<double>("the particles", 2, count)};
  const Grid grid{new_matrix<double>("the grid", 2, s.cells),
                  new_vector<double>("the grid", s.cells), new_vector<double>("the grid", s.cells),
                  new_matrix<double>("the grid", 2, s.cells)};
  const strew::Accumulator sums(ctx, grid.deposit);
  const Vector<double> cosine = wave(s.cells, 0);
  const Vector<double> sine = wave(s.cells, two_pi / 4);
  push(particles, stencils, 0, 0, s.length, s.cells);

  std::vector<double> amplitudes;
  double lost_charge = 0;
  const auto state = [&](State& variables) {
    variables.keep("positions", particles.x);
    variables.keep("velocities", particles.v);
    variables.keep("cells", stencils.cells);
    variables.keep("shares", stencils.shares);
    variables.keep("amplitude", amplitudes);
    variables.keep("lost_charge", lost_charge);
  };
  run.steps("step", s.steps, state, [&](std::int64_t step) {
    run.timed("deposit", [&] {
      Kokkos::deep_copy(grid.deposit, 0);
      if (s.order == strew::Order::exact) {
        deposit_exactly(sums, stencils);
        sums.contribute(ctx);
      } else {
        strew::index_reduce(ctx, grid.deposit, 1, stencils.cells, stencils.shares,
                            {.order = s.order});
      }
    });
    run.timed("field", [&] {
      solve_field(grid, count, s.length);
      const double net = std::abs(strew::total(ctx, grid.charge)) / s.length;
      if (!(net <= lost_charge)) lost_charge = net;
      amplitudes.push_back(
          std::hypot(strew::dot(ctx, grid.field, cosine), strew::dot(ctx, grid.field, sine)));
    });
    run.timed("gather",
              [&] { strew::index_select(ctx, stencils.fields, grid.ends, 1, stencils.cells); });
    // The first kick is half as long, which puts the velocities between the steps.
    run.timed("push", [&] {
      push(particles, stencils, step == 0 ? s.dt / 2 : s.dt, s.dt, s.length, s.cells);
    });
    run.report(text("amplitude ", amplitudes.back()));
    return std::isfinite(lost_charge);
  });

  run.check_at_most(lost_charge, 1e-12, "charge is conserved in every step");
  if (!s.positions) check_growth(run, s, amplitudes);
  if (s.shuffle != 0) {
    for (const auto& values : {particles.x, particles.v}) strew::take(ctx, values, values, places);
  }
  run.save("positions", particles.x);
  run.save("velocities", particles.v);
  run.save("charge", grid.charge);
  run.save("field", grid.field);
  run.save("amplitude", tensor_of(amplitudes));
}

}  // namespace pic

int main(int argc, char** argv) {
  pic::Settings s;
  constexpr int most = 1 << 30;
  Program program("strew-pic", "Simulates a two-stream instability, by particle-in-cell.");
  program.parameter("positions", s.positions, "Of the electrons; by default two beams");
  program.parameter("velocities", s.velocities, "Of the same");
  program.parameter("particles", s.particles, "In the two beams together", {2, most});
  program.parameter("speed", s.speed, "Of each beam", positive);
  program.parameter("length", s.length, "Of the periodic box", positive);
  program.parameter("cells", s.cells, "Of the grid", {2, most});
  program.parameter("steps", s.steps, "Time steps", {1, most});
  program.parameter("dt", s.dt, "The time step", positive);
  program.parameter("order", s.order,
                    "Of the deposit; exact does not depend on that of the particles");
  program.parameter("shuffle", s.shuffle, "A seed to shuffle the particles with; 0 leaves them",
                    {0, most});
  program.needs("positions", "velocities");
  program.needs("velocities", "positions");
  program.excludes("positions", "particles");
  program.excludes("positions", "speed");
  return program.main(argc, argv, [&](Run& run) { pic::simulate(run, s); });
}
