#include "framework/app/results.hpp"

#include <cmath>
#include <iomanip>

#include "framework/io/files/replace.hpp"
#include "framework/program/report/xml.hpp"

namespace strew::detail {

namespace fs = std::filesystem;

Results::Results(Ranks& ranks, fs::path output, OutputPaths paths, std::vector<fs::path> inputs,
                 std::optional<app::MeshKind> mesh, std::optional<EarlierRun>& earlier)
    : ranks_(ranks),
      files_(std::move(output)),
      paths_(std::move(paths)),
      inputs_(std::move(inputs)),
      mesh_(mesh),
      earlier_(earlier) {
  if (mesh_) check_xdmf_path();
}

void Results::check_xdmf_path() {
  const std::string name = files_.output().filename();
  if (name.find(':') != std::string::npos) {
    throw DeckError(text("cannot write ", files_.output().string(),
                         ": a .xdmf file could not refer to a name with a colon"));
  }
  if (xml_characters(name) != name || name.find('\r') != std::string::npos) {
    throw DeckError(text("cannot write ", files_.output().string(),
                         ": a .xdmf file can refer only to a name of printable UTF-8"));
  }
  // Do not overwrite an input's .xdmf file either.
  std::vector<fs::path> kept = inputs_;
  for (fs::path input : inputs_) {
    if (std::error_code ignored; exists(input.replace_extension(".xdmf"), ignored))
      kept.push_back(input);
  }
  xdmf_ = checked_replace_target(files_.xdmf(), kept);
}

FieldFile& Results::output(Context& context) {
  if (!output_) output_.emplace(context, ranks_, paths_.resume / "output", paths_.output);
  return *output_;
}

void Results::save(Context& context, const app::NamedArray& field) { output(context).write(field); }

void Results::add_snapshot(Context& context, double time,
                           const std::vector<app::NamedArray>& fields,
                           const Attributes& attributes) {
  if (!std::isfinite(time) || (!snapshots_.empty() && time < snapshots_.back().time))
    reject("the time of a snapshot is ", time,
           ", but must be finite and not before the last one's");
  if (!snapshots_.empty() && time == snapshots_.back().time) snapshots_.pop_back();
  if (xdmf_.empty()) check_xdmf_path();
  const fs::path path = ranks_.run_on_root([&] {
    return earlier_->target(files_.snapshot(snapshots_.size()), FileKind::snapshot).string();
  });
  FieldFile file(context, ranks_, path, path);
  for (const app::NamedArray& field : fields) file.write(field);
  Attributes timed = attributes;
  timed["time"] = text(std::setprecision(17), time);
  std::uint64_t checksum = 0;
  for (const StoredField& field : file.fields()) checksum += field.checksum;
  timed["checksum"] = text(checksum);
  file.publish(timed);
  snapshots_.push_back({time, file.fields()});
  if (ranks_.of_first_rank(Clock::now() >= next_description_)) describe_snapshots();
}

std::vector<fs::path> Results::take_over(std::vector<Snapshot> snapshots) {
  snapshots_ = std::move(snapshots);
  std::vector<fs::path> lost;
  for (std::size_t i = 0; ranks_.is_first() && i < snapshots_.size(); ++i) {
    if (!is_of_kind(files_.snapshot(i), FileKind::snapshot)) lost.push_back(files_.snapshot(i));
  }
  return lost;
}

void Results::write_xdmf(const std::string& content) {
  ranks_.collectively([&] {
    if (ranks_.is_first()) replace_with_text(xdmf_, content);
  });
}

void Results::describe_snapshots() {
  if (snapshots_.empty()) return;
  if (xdmf_.empty()) check_xdmf_path();
  const auto start = Clock::now();
  write_xdmf(xdmf_text(mesh_.value_or(app::MeshKind::grid), snapshots_,
                       [&](std::size_t i) { return files_.snapshot(i).filename().string(); }));
  // The XDMF file grows with every snapshot, so limit the share of time spent rewriting it.
  constexpr int pause_factor = 20;
  next_description_ = Clock::now() + pause_factor * (Clock::now() - start);
}

std::optional<std::string> Results::what_drawing_needs() const {
  if (!mesh_ || !snapshots_.empty()) return std::nullopt;
  return text(
      xdmf_.string(),
      " will describe the snapshots or, if the program takes none, its output, which then needs ",
      mesh_ == app::MeshKind::grid     ? "an array on the grid first"
      : mesh_ == app::MeshKind::points ? "'points'"
                                       : "'points' and 'cells'");
}

std::vector<std::string> Results::publish(Context& context, const Attributes& attributes) {
  FieldFile& file = output(context);
  if (earlier_) earlier_->remove_earlier_files();
  file.publish(attributes);
  std::vector<std::string> lines{"wrote " + paths_.output.string()};
  describe_snapshots();
  if (mesh_ && snapshots_.empty()) {
    std::string content;
    try {
      content = xdmf_text(*mesh_, {{std::nullopt, file.fields()}},
                          [&](std::size_t /*i*/) { return files_.output().filename().string(); });
    } catch (const ArgumentError& error) {  // the results are complete without it
      lines.push_back(text("nothing to draw, and so no ", xdmf_.string(), ": ", error.what()));
      return lines;
    }
    write_xdmf(content);
  }
  if (!xdmf_.empty()) lines.push_back("wrote " + xdmf_.string());
  return lines;
}

}  // namespace strew::detail
