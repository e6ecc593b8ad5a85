#include "framework/app/xdmf.hpp"

#include <algorithm>
#include <iomanip>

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

/// VTK's reader drops all up to the first printable ASCII character.
std::string as_reference(const std::string& file) {
  const auto first = static_cast<unsigned char>(file.front());
  return xml_escaped(first > ' ' && first < 0x7f ? file : "./" + file);
}

struct DataItem {
  const StoredField* field = nullptr;
  std::string file{};

  [[nodiscard]] std::string xml(int padding = 0) const {
    return text("      <DataItem Format='HDF' DataType='", number_type(field->dtype),
                "' Precision='", size_of(field->dtype), "' Dimensions='",
                dimensions_of(padded(field->shape, padding)), "'>", as_reference(file), ":/",
                xml_escaped(field->name), "</DataItem>\n");
  }
};

/// Empty unless the field has a value, or a row of values, for each place.
std::string attribute_xml(const DataItem& item, const Shape& places, const char* centre,
                          int padding = 0) {
  const Shape& shape = item.field->shape;
  const int beyond = shape.rank() - places.rank();
  if (number_type(item.field->dtype) == nullptr || beyond < 0 || beyond > 1 ||
      !std::equal(places.begin(), places.end(), shape.begin())) {
    return "";
  }
  const int64_t width = beyond == 0 ? 1 : shape[places.rank()];
  return text("    <Attribute Name=\"", xml_escaped(item.field->name), "\" AttributeType='",
              width == 1   ? "Scalar"
              : width == 3 ? "Vector"
                           : "Matrix",
              "' Center='", centre, "'>\n", item.xml(padding), "    </Attribute>\n");
}

std::string regular_grid_xml(const Snapshot& snapshot, const std::string& file) {
  const Shape shape = snapshot.fields.empty() ? Shape{} : snapshot.fields.front().shape;
  if (shape.rank() < 1 || shape.rank() > 3)
    reject("the first field on a grid must have one to three dimensions, but has ", shape);
  const int padding = 3 - shape.rank();
  std::string xml =
      text("    <Topology TopologyType='3DCoRectMesh' Dimensions='",
           dimensions_of(padded(shape, padding)), "'/>\n",
           "    <Geometry GeometryType='ORIGIN_DXDYDZ'>\n",
           "      <DataItem Format='XML' Dimensions='3'>0 0 0</DataItem>\n",
           "      <DataItem Format='XML' Dimensions='3'>1 1 1</DataItem>\n", "    </Geometry>\n");
  for (const StoredField& field : snapshot.fields)
    xml += attribute_xml({&field, file}, shape, "Node", padding);
  return xml;
}

/// It remembers the last points and cells, for the snapshots that have none.
class UnstructuredMesh {
 public:
  explicit UnstructuredMesh(const Topology& topology) : topology_(topology) {}

  std::string xml(const Snapshot& snapshot, const std::string& file) {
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
    std::string xml =
        text("    <Geometry GeometryType='", has_width(points_, 2) ? "XY" : "XYZ", "'>\n",
             points_.xml(), "    </Geometry>\n    <Topology TopologyType='", topology_.name,
             "' NumberOfElements='", cells, "' NodesPerElement='", topology_.corners, "'>\n",
             has_cells() ? cells_.xml() : "", "    </Topology>\n");
    for (const StoredField& field : snapshot.fields) {
      if (&field == points_.field || &field == cells_.field) continue;
      const std::string on_points = attribute_xml({&field, file}, {points}, "Node");
      xml += on_points.empty() ? attribute_xml({&field, file}, {cells}, "Cell") : on_points;
    }
    return xml;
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
  const bool is_series = snapshots.front().time.has_value();
  UnstructuredMesh unstructured(topologies[static_cast<int>(mesh)]);
  std::string xml = "<?xml version='1.0' encoding='UTF-8'?>\n<Xdmf Version='3.0'><Domain>\n";
  if (is_series) xml += "<Grid Name='series' GridType='Collection' CollectionType='Temporal'>\n";
  for (std::size_t i = 0; i < snapshots.size(); ++i) {
    xml += "  <Grid Name='mesh'>\n";
    if (const auto time = snapshots[i].time)
      xml += text(std::setprecision(17), "    <Time Value='", *time, "'/>\n");
    xml += mesh == app::MeshKind::grid ? regular_grid_xml(snapshots[i], file_name(i))
                                       : unstructured.xml(snapshots[i], file_name(i));
    xml += "  </Grid>\n";
  }
  return xml + (is_series ? "</Grid>\n" : "") + "</Domain></Xdmf>\n";
}

}  // namespace strew::detail
