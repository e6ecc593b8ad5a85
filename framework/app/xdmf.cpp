#include "framework/app/xdmf.hpp"

#include <algorithm>
#include <iomanip>

#include "framework/program/output/replacing.hpp"
#include "framework/program/report/xml.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/layout.hpp"

namespace strew::detail {
namespace {

struct Topology {
  const char* name;
  int64_t corners;
};

/// In the order of app::MeshKind.
constexpr Topology topologies[] = {{"3DCoRectMesh", 0}, {"Polyvertex", 1},    {"Polyline", 2},
                                   {"Triangle", 3},     {"Quadrilateral", 4}, {"Tetrahedron", 4},
                                   {"Hexahedron", 8}};

/// Null for a type that ParaView cannot read.
const char* number_type(DType dtype) {
  if (dtype == DType::float32 || dtype == DType::float64) return "Float";
  if (!is_integer(dtype)) return nullptr;
  if (size_of(dtype) == 1) return is_signed_integer(dtype) ? "Char" : "UChar";
  return is_signed_integer(dtype) ? "Int" : "UInt";
}

std::string dimensions_of(const Shape& shape) {
  std::string list;
  for (const int64_t extent : shape) list += text(list.empty() ? "" : " ", extent);
  return list;
}

/// A grid always has three dimensions, of which leading ones may have one point.
Shape padded(const Shape& shape, int missing) {
  Shape longer = filled_shape(missing, 1);
  for (const int64_t extent : shape) longer.push_back(extent);
  return longer;
}

/// VTK's reader drops a file name's characters before the first of printable ASCII.
std::string as_reference(const std::string& file) {
  const auto first = static_cast<unsigned char>(file.front());
  return first > ' ' && first < 0x7f ? file : "./" + file;
}

struct DataItem {
  const StoredField* field = nullptr;
  std::string file{};

  void add_to(pugi::xml_node parent, int padding = 0) const {
    add_element(parent, "DataItem",
                {{"Format", "HDF"},
                 {"DataType", number_type(field->dtype)},
                 {"Precision", text(size_of(field->dtype))},
                 {"Dimensions", dimensions_of(padded(field->shape, padding))}})
        .text() = xml_characters(text(as_reference(file), ":/", field->name)).c_str();
  }
};

/// Adds nothing, and returns false, unless the field has a value or a row for each node or cell.
bool add_attribute(pugi::xml_node grid, const DataItem& item, const Shape& places,
                   const char* centre, int padding = 0) {
  const Shape& shape = item.field->shape;
  const int beyond = shape.rank() - places.rank();
  if (number_type(item.field->dtype) == nullptr || beyond < 0 || beyond > 1 ||
      !std::equal(places.begin(), places.end(), shape.begin())) {
    return false;
  }
  const int64_t width = beyond == 0 ? 1 : shape[places.rank()];
  const char* const type = width == 1 ? "Scalar" : width == 3 ? "Vector" : "Matrix";
  item.add_to(
      add_element(grid, "Attribute",
                  {{"Name", item.field->name}, {"AttributeType", type}, {"Center", centre}}),
      padding);
  return true;
}

void describe_regular_grid(pugi::xml_node grid, const Snapshot& snapshot, const std::string& file) {
  const Shape shape = snapshot.fields.empty() ? Shape{} : snapshot.fields.front().shape;
  if (shape.rank() < 1 || shape.rank() > 3)
    reject("the first field on a grid must have one to three dimensions, but has ", shape);
  const int padding = 3 - shape.rank();
  add_element(
      grid, "Topology",
      {{"TopologyType", "3DCoRectMesh"}, {"Dimensions", dimensions_of(padded(shape, padding))}});
  const pugi::xml_node geometry =
      add_element(grid, "Geometry", {{"GeometryType", "ORIGIN_DXDYDZ"}});
  for (const char* const origin_or_spacing : {"0 0 0", "1 1 1"})
    add_element(geometry, "DataItem", {{"Format", "XML"}, {"Dimensions", "3"}}).text() =
        origin_or_spacing;
  for (const StoredField& field : snapshot.fields)
    add_attribute(grid, {&field, file}, shape, "Node", padding);
}

/// It remembers the last points and cells, for the snapshots that have none.
class UnstructuredMesh {
 public:
  explicit UnstructuredMesh(const Topology& topology) : topology_(topology) {}

  void describe(pugi::xml_node grid, const Snapshot& snapshot, const std::string& file) {
    for (const StoredField& field : snapshot.fields) {
      if (field.name == "points") points_ = {&field, file};
      if (field.name == "cells" && has_cells()) cells_ = {&field, file};
    }
    if (!has_width(points_, 2) && !has_width(points_, 3))
      reject("the mesh needs a field 'points', with two or three coordinates in each row");
    if (has_cells() && (!has_width(cells_, topology_.corners) || !is_integer(cells_.field->dtype)))
      reject("the mesh needs a field 'cells', with ", topology_.corners, " integers in each row");
    const int64_t points = points_.field->shape[0];
    const int64_t cells = has_cells() ? cells_.field->shape[0] : points;
    points_.add_to(
        add_element(grid, "Geometry", {{"GeometryType", has_width(points_, 2) ? "XY" : "XYZ"}}));
    const pugi::xml_node topology = add_element(grid, "Topology",
                                                {{"TopologyType", topology_.name},
                                                 {"NumberOfElements", text(cells)},
                                                 {"NodesPerElement", text(topology_.corners)}});
    if (has_cells()) cells_.add_to(topology);
    for (const StoredField& field : snapshot.fields) {
      if (&field == points_.field || &field == cells_.field) continue;
      if (!add_attribute(grid, {&field, file}, {points}, "Node"))
        add_attribute(grid, {&field, file}, {cells}, "Cell");
    }
  }

 private:
  [[nodiscard]] bool has_cells() const { return topology_.corners > 1; }

  static bool has_width(const DataItem& item, int64_t width) {
    return item.field != nullptr && number_type(item.field->dtype) != nullptr &&
           item.field->shape.rank() == 2 && item.field->shape[1] == width;
  }

  const Topology& topology_;
  DataItem points_;
  DataItem cells_;
};

}  // namespace

std::string xdmf_text(app::MeshKind mesh, const std::vector<Snapshot>& snapshots,
                      const std::function<std::string(std::size_t)>& file_name) {
  pugi::xml_document document;
  document.append_child(pugi::node_comment).set_value(xdmf_mark);
  pugi::xml_node parent =
      add_element(add_element(document, "Xdmf", {{"Version", "3.0"}}), "Domain");
  if (snapshots.front().time)
    parent = add_element(
        parent, "Grid",
        {{"Name", "series"}, {"GridType", "Collection"}, {"CollectionType", "Temporal"}});
  UnstructuredMesh unstructured(topologies[static_cast<int>(mesh)]);
  for (std::size_t i = 0; i < snapshots.size(); ++i) {
    const pugi::xml_node grid = add_element(parent, "Grid", {{"Name", "mesh"}});
    if (const auto time = snapshots[i].time)
      add_element(grid, "Time", {{"Value", text(std::setprecision(17), *time)}});
    if (mesh == app::MeshKind::grid) {
      describe_regular_grid(grid, snapshots[i], file_name(i));
    } else {
      unstructured.describe(grid, snapshots[i], file_name(i));
    }
  }
  return xml_text(document);
}

}  // namespace strew::detail
