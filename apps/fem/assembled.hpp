#pragma once

// The stiffness matrix assembled in CRS form, as a check on the matrix-free operator.

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#include <map>

#include "laplacian.hpp"

namespace fem {

/// `in` is for the whole mesh, and `out` for this rank's points.
inline void apply_assembled(const Domain& domain, const Mesh& mesh, const Field& out,
                            const Field& in) {
  Run& run = domain.run;
  std::vector<std::map<int, double>> rows(out.size());
  for (const Cell& cell : mesh.cells) {
    const Element element(mesh, cell);
    for (std::size_t a = 0; a < 4; ++a) {
      if (cell[a] < domain.points.first || cell[a] >= domain.points.last) continue;
      for (std::size_t b = 0; b < 4; ++b)
        rows[static_cast<std::size_t>(cell[a] - domain.points.first)][cell[b]] +=
            element.stiffness(a, b);
    }
  }
  std::vector<std::size_t> offsets{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      columns.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(values.size());
  }
  using Crs = KokkosSparse::CrsMatrix<double, int, Field::device_type, void, std::size_t>;
  const Crs matrix("stiffness", out.extent_int(0), in.extent_int(0), values.size(),
                   to_vector<double>(run, tensor_of(values)),
                   to_vector<std::size_t>(run, tensor_of(offsets)),
                   to_vector<int>(run, tensor_of(columns)));
  KokkosSparse::spmv("N", 1.0, matrix, in, 0.0, out);
}

}  // namespace fem
