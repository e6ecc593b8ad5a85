#include "mesh.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace fem {
namespace {

using namespace strew::app;

Point operator-(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class Row>
std::vector<Row> as_rows(const strew::ConstTensor& matrix) {
  std::vector<Row> rows(static_cast<std::size_t>(matrix.shape()[0]));
  std::memcpy(rows.data(), matrix.data(), rows.size() * sizeof(Row));
  return rows;
}

}  // namespace

Mesh unit_cube(int n) {
  require_room("the mesh", std::int64_t{6} * n * n * n, 16, sizeof(double));
  const std::array<int, 3> strides{1, n + 1, (n + 1) * (n + 1)};
  Mesh mesh;
  for (int node = 0; node < strides[2] * (n + 1); ++node) {
    const std::array<int, 3> at{node % (n + 1), node / strides[1] % (n + 1), node / strides[2]};
    mesh.points.push_back({1.0 * at[0] / n, 1.0 * at[1] / n, 1.0 * at[2] / n});
    if (at[0] == n || at[1] == n || at[2] == n) continue;
    // Each path along three edges to the cube's far corner spans a tetrahedron.
    std::array<int, 3> path = strides;
    do {
      mesh.cells.push_back(
          {node, node + path[0], node + path[0] + path[1], node + path[0] + path[1] + path[2]});
    } while (std::next_permutation(path.begin(), path.end()));
  }
  return mesh;
}

Mesh read_mesh(const Input& points, const Input& cells, int index_base) {
  Mesh mesh{as_rows<Point>(points.read(strew::DType::float64, {any_extent, 3})), {}};
  mesh.cells = as_rows<Cell>(
      cells.read_indices({any_extent, 4}, index_base, static_cast<int>(mesh.points.size())));
  for (std::size_t c = 0; c < mesh.cells.size(); ++c) {
    if (!std::isfinite(Element(mesh, mesh.cells[c]).stiffness(0, 0)))
      cells.reject(text("the tetrahedron at position ", c, " has no volume"));
  }
  return mesh;
}

Element::Element(const Mesh& mesh, const Cell& cell) {
  const auto edge = [&](std::size_t a) { return mesh.point(cell[a]) - mesh.point(cell[0]); };
  const double determinant = dot(edge(1), cross(edge(2), edge(3)));
  volume = std::abs(determinant) / 6;
  gradients = {Point{}, cross(edge(2), edge(3)), cross(edge(3), edge(1)), cross(edge(1), edge(2))};
  for (std::size_t a = 1; a < 4; ++a) {
    for (double& part : gradients[a]) part /= determinant;
    gradients[0] = gradients[0] - gradients[a];
  }
}

double Element::stiffness(std::size_t a, std::size_t b) const {
  return volume * dot(gradients[a], gradients[b]);
}

Surface surface_of(const Mesh& mesh) {
  Surface surface{std::vector<bool>(mesh.points.size())};
  std::vector<Cell> faces;  // a face's corners in ascending order, then the opposite corner
  faces.reserve(4 * mesh.cells.size());
  for (Cell cell : mesh.cells) {
    std::sort(cell.begin(), cell.end());
    const auto [a, b, c, d] = cell;
    faces.insert(faces.end(), {{a, b, c, d}, {a, b, d, c}, {a, c, d, b}, {b, c, d, a}});
    for (const int node : cell) surface.is_inside[static_cast<std::size_t>(node)] = true;
  }
  std::sort(faces.begin(), faces.end());
  const auto same_face = [&](std::size_t f, std::size_t g) {
    return g < faces.size() && std::equal(faces[f].begin(), faces[f].begin() + 3, faces[g].begin());
  };
  const Point& origin = mesh.point(faces[0][0]);
  for (std::size_t f = 0; f < faces.size(); ++f) {
    if (same_face(f, f + 2)) {
      throw strew::ArgumentError(text("more than two cells have the points ", faces[f][0], ", ",
                                      faces[f][1], " and ", faces[f][2],
                                      ", counted from 0; is a cell listed twice?"));
    }
    if (same_face(f, f + 1) || (f > 0 && same_face(f, f - 1))) continue;
    const auto corner = [&](std::size_t a) { return mesh.point(faces[f][a]); };
    const Point normal = cross(corner(1) - corner(0), corner(2) - corner(0));
    const double outward = dot(normal, corner(0) - corner(3)) > 0 ? 1 : -1;
    surface.volume += outward * dot(normal, corner(0) - origin) / 6;
    for (const int node : std::span(faces[f]).first(3))
      surface.is_inside[static_cast<std::size_t>(node)] = false;
  }
  return surface;
}

}  // namespace fem
