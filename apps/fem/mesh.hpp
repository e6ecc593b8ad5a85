#pragma once

// A mesh of tetrahedra, and the set-up that runs once on the host.

#include <array>
#include <vector>

#include <strew/app/program.hpp>

namespace fem {

using Point = std::array<double, 3>;
using Cell = std::array<int, 4>;

struct Mesh {
  std::vector<Point> points;
  std::vector<Cell> cells;

  [[nodiscard]] const Point& point(int node) const {
    return points[static_cast<std::size_t>(node)];
  }
};

/// The unit cube, in n^3 small ones of six tetrahedra each.
Mesh unit_cube(int n);

Mesh read_mesh(const strew::app::Input& points, const strew::app::Input& cells, int index_base);

/// A cell's volume, and the gradients of its four linear shape functions.
struct Element {
  double volume;
  std::array<Point, 4> gradients;

  Element(const Mesh& mesh, const Cell& cell);
  [[nodiscard]] double stiffness(std::size_t a, std::size_t b) const;
};

/// The boundary of the mesh: the faces that belong to only one cell.
struct Surface {
  std::vector<bool> is_inside;  ///< for each point: in some cell, but on no boundary face
  double volume = 0;            ///< enclosed by the boundary
};
Surface surface_of(const Mesh& mesh);

}  // namespace fem
