#pragma once

// Kernels of particle codes that sum into a grid.

#include <Kokkos_Core.hpp>

#include "strew/config.hpp"

namespace strew::bench {

/// A particle's position in cells, its velocity and its weight.
template <class Real>
using Particles = Kokkos::View<Real* [7], ExecutionSpace>;
inline constexpr int velocity = 3;
inline constexpr int weight = 6;

/// Cloud-in-cell charge on a periodic grid with three indices.
struct PeriodicCharge {
  Particles<double> particles;
  int side;

  template <class Access>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int p, const Access& cell) const {
    int nodes[3][2];
    double shares[3][2];
    for (int axis = 0; axis < 3; ++axis) {
      const double x = particles(p, axis);
      const auto below = static_cast<int>(x);
      nodes[axis][0] = below;
      nodes[axis][1] = below + 1 < side ? below + 1 : 0;
      shares[axis][1] = x - below;
      shares[axis][0] = 1 - shares[axis][1];
    }
    const double charge = particles(p, weight);
    for (int k = 0; k < 2; ++k) {
      for (int j = 0; j < 2; ++j) {
        const double share = charge * shares[2][k] * shares[1][j];
        cell(nodes[0][0], nodes[1][j], nodes[2][k]) += share * shares[0][0];
        cell(nodes[0][1], nodes[1][j], nodes[2][k]) += share * shares[0][1];
      }
    }
  }
};

/// The next kernels use a flat index into a cube of nodes, padded for the widest stencil.
inline constexpr int cube_cells = 48;
inline constexpr int cube_side = cube_cells + 3;
inline constexpr int cube_nodes = cube_side * cube_side * cube_side;

template <class Real>
struct Place {
  int node = 0;
  Real offsets[3];

  KOKKOS_FORCEINLINE_FUNCTION Place(const Particles<Real>& particles, int p) {
    for (int axis = 0; axis < 3; ++axis) {
      const auto below = static_cast<int>(particles(p, axis));
      node = node * cube_side + below;
      offsets[axis] = particles(p, axis) - static_cast<Real>(below);
    }
  }
};

/// Charge, with a B-spline of 2 or 4 points along each axis.
template <int Points>
struct SplineCharge {
  Particles<double> particles;

  template <class Access>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int p, const Access& cell) const {
    const Place<double> place(particles, p);
    double shape[3][Points];
    for (int axis = 0; axis < 3; ++axis) {
      const double x = place.offsets[axis];
      const double y = 1 - x;
      shape[axis][0] = Points == 2 ? y : y * y * y;
      shape[axis][Points - 1] = Points == 2 ? x : x * x * x;
      if constexpr (Points == 4) {
        shape[axis][1] = 4 + x * x * (3 * x - 6);
        shape[axis][2] = 4 + y * y * (3 * y - 6);
      }
    }
    const double charge = particles(p, weight) * (Points == 4 ? 1.0 / 216 : 1);
    for (int i = 0; i < Points; ++i) {
      for (int j = 0; j < Points; ++j) {
        for (int k = 0; k < Points; ++k) {
          cell(place.node + (i * cube_side + j) * cube_side + k) +=
              charge * shape[0][i] * shape[1][j] * shape[2][k];
        }
      }
    }
  }
};

/// Current, on the twelve edges of a particle's cell.
template <class Real>
struct EdgeCurrent {
  Particles<Real> particles;

  template <class Access>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int p, const Access& cell) const {
    const Place<Real> place(particles, p);
    constexpr int steps[] = {cube_side * cube_side, cube_side, 1};
    for (int x = 0; x < 3; ++x) {
      const int y = (x + 1) % 3;
      const int z = (x + 2) % 3;
      const Real flow = particles(p, weight) * particles(p, velocity + x);
      const Real b = place.offsets[y];
      const Real c = place.offsets[z];
      cell(3 * place.node + x) += flow * (1 - b) * (1 - c);
      cell(3 * (place.node + steps[y]) + x) += flow * b * (1 - c);
      cell(3 * (place.node + steps[z]) + x) += flow * (1 - b) * c;
      cell(3 * (place.node + steps[y] + steps[z]) + x) += flow * b * c;
    }
  }
};

/// Forces from a half neighbour list. Both atoms' terms go through the sums.
struct LennardJones {
  Kokkos::View<double* [3], ExecutionSpace> positions;
  Kokkos::View<int*, ExecutionSpace> offsets;
  Kokkos::View<int*, ExecutionSpace> neighbours;

  template <class Access>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int i, const Access& force) const {
    const double own[] = {positions(i, 0), positions(i, 1), positions(i, 2)};
    for (int k = offsets(i); k < offsets(i + 1); ++k) {
      const int j = neighbours(k);
      const double d[] = {own[0] - positions(j, 0), own[1] - positions(j, 1),
                          own[2] - positions(j, 2)};
      const double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
      if (square >= 2.5 * 2.5) continue;
      const double r2 = 1 / square;
      const double r6 = r2 * r2 * r2;
      const double strength = r6 * (48 * r6 - 24) * r2;
      for (int axis = 0; axis < 3; ++axis) {
        force(3 * i + axis) += d[axis] * strength;
        force(3 * j + axis) += -d[axis] * strength;
      }
    }
  }
};

}  // namespace strew::bench
