#pragma once

// This rank's cells and points, and every operation that communicates. In exact order no result
// depends on how the mesh is partitioned.

#include <optional>

#include <strew/app.hpp>
#ifdef FEM_HAS_MPI
#include <strew/distributed.hpp>
#endif
#include "mesh.hpp"

namespace fem {

using namespace strew::app;
using Field = Vector<double>;

template <class T>
std::vector<T> part_of(const std::vector<T>& all, strew::RowRange rows) {
  return {all.begin() + rows.first, all.begin() + rows.last};
}

class Domain {
 public:
  Domain(Run& on, const Mesh& mesh, strew::Order order)
      : run(on),
        points(run.share_of(std::ssize(mesh.points))),
        cells(part_of(mesh.cells, run.share_of(std::ssize(mesh.cells)))),
        order_(order) {
    const Matrix<int> corners = to_matrix<int>(run, tensor_of(cells));
    if (run.ranks() == 1) alone_.emplace(run.context(), corners, points.last);
#ifdef FEM_HAS_MPI
    if (!alone_) shared_.emplace(run.context(), MPI_COMM_WORLD, corners, points);
#endif
  }

  [[nodiscard]] Field new_field() const {
    return new_vector<double>("a field", points.last - points.first);
  }

  /// This rank's part of `values`, which has an entry for each point of the whole mesh.
  [[nodiscard]] Field field_of(const std::vector<double>& values) const {
    return to_vector<double>(run, tensor_of(part_of(values, points)));
  }

  void gather(const Matrix<double>& corners, const Field& field) const {
    with_plan([&](const auto& plan) { plan.gather(run.context(), corners, field); });
  }

  /// Points that belong to no cell keep their values.
  void assemble(const Field& field, const Matrix<double>& corners, bool include_self) const {
    with_plan([&](const auto& plan) {
      plan.reduce(run.context(), field, corners, {.include_self = include_self, .order = order_});
    });
  }

  /// Uses strew, because the result of KokkosBlas::dot depends on the number of threads.
  [[nodiscard]] double dot(const Field& a, const Field& b) const {
#ifdef FEM_HAS_MPI
    if (shared_) return strew::dot(run.context(), MPI_COMM_WORLD, a, b);
#endif
    return strew::dot(run.context(), a, b, {order_});
  }

  [[nodiscard]] double total(const Field& field) const {
#ifdef FEM_HAS_MPI
    if (shared_) return strew::total(run.context(), MPI_COMM_WORLD, field);
#endif
    return strew::total(run.context(), field, {order_});
  }

  [[nodiscard]] double highest(const Field& field) const {
    double value = largest(field);
#ifdef FEM_HAS_MPI
    if (shared_) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
#endif
    return value;
  }

  Run& run;
  strew::RowRange points;
  std::vector<Cell> cells;

 private:
  template <class Call>
  void with_plan(const Call& call) const {
    if (alone_) call(*alone_);
#ifdef FEM_HAS_MPI
    if (shared_) call(*shared_);
#endif
  }

  strew::Order order_;
  std::optional<strew::Plan> alone_;
#ifdef FEM_HAS_MPI
  std::optional<strew::DistributedPlan> shared_;
#endif
};

}  // namespace fem
