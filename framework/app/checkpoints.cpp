#include "framework/app/checkpoints.hpp"

#include <numeric>

#include "framework/app/state_visitor.hpp"
#include "framework/batch/step/sharded_tensor.hpp"
#include "framework/core/names.hpp"
#include "framework/io/listing.hpp"
#include "framework/io/raw_result.hpp"
#include "framework/io/staging.hpp"

namespace strew::detail {
namespace {

constexpr const char* record_attribute = "checkpoint";

std::uint64_t sum_over(Ranks& ranks, std::uint64_t mine) {
  const auto all = ranks.allgather(mine);
  return std::accumulate(all.begin(), all.end(), std::uint64_t{0});
}

/// It covers the shape, the type, the values and their packing, but not the path, so an input may
/// be copied. The ranks take turns at the blocks.
std::uint64_t checksum_of_input(Ranks& ranks, const DatasetSource& source) {
  std::optional<Dataset> dataset;
  try {
    dataset.emplace(source);
  } catch (const DatasetError& error) {
    if (error.kind() == DatasetError::Kind::unreadable) throw;
    // The program may read any member of records, or dataset of a group, so the whole file counts.
    const RawResult bytes{
        source.file, 0, DType::uint8, {static_cast<int64_t>(file_size(source.file))}};
    return sum_over(
        ranks, checksum_in_file(bytes, rows_for(ranks, Sharding::even, bytes.shape)).value_or(0));
  }
  std::uint64_t sum = 0;
  int64_t turn = 0;
  for_each_block(dataset->shape(), Dataset::block_elements, [&](const Window& block) {
    if (turn++ % ranks.size() == ranks.rank())
      sum += checksum_of(dataset->read(block), block.offset);
  });
  const std::string& packing = dataset->packing().description();
  std::vector<int64_t> facts(dataset->shape().begin(), dataset->shape().end());
  facts.push_back(static_cast<int64_t>(dataset->dtype()));
  facts.insert(facts.end(), packing.begin(), packing.end());
  return sum_over(ranks, sum) ^ checksum_of(app::tensor_of(facts), 0);
}

}  // namespace

RunIdentity identity_of(Ranks& ranks, const Declarations& program) {
  RunIdentity identity{
      program.name, program.parameters.values(), {}, program.parameters.defaults()};
  for (const auto& [name, source] : program.parameters.inputs())
    identity.inputs[name] = checksum_of_input(ranks, source);
  return identity;
}

Checkpoints::Checkpoints(Ranks& ranks, const std::filesystem::path& folder, RunIdentity identity)
    : ranks_(ranks),
      path_(folder / "checkpoint.h5"),
      temporary_(folder / "checkpoint.tmp"),
      identity_(std::move(identity)) {}

bool Checkpoints::exists() const {
  std::error_code ignored;
  return ranks_.allgather<int>(std::filesystem::exists(path_, ignored)).front() != 0;
}

std::string Checkpoints::refusal(const std::string& why) const {
  return text("cannot resume from ", path_.string(), ": ", why,
              "; without --resume the run starts afresh");
}

CheckpointRecord Checkpoints::read_record() const {
  CheckpointRecord record;
  try {
    record = CheckpointRecord::parse(
        ranks_.run_on_root([&] { return root_attribute(path_, record_attribute); }));
  } catch (const DataError& error) {
    throw DataError(refusal(error.what()));
  }
  if (const std::string found = identity_.differences_from(record.identity); !found.empty())
    throw DeckError(refusal(found));
  return record;
}

void Checkpoints::restore(Context& context, const CheckpointRecord& record,
                          const app::StateFunction& state) const {
  std::map<std::string, const StoredField*> unclaimed;
  for (const StoredField& stored : record.state) unclaimed[stored.name] = &stored;
  const auto restore_one = [&](const app::NamedArray& variable) {
    const auto stored = unclaimed.extract(variable.name);
    if (!stored) throw DeckError(refusal(text("it lacks the state '", variable.name, "'")));
    restore(context, *stored.mapped(), variable);
  };
  StateVisitor::pass(state, ranks_, restore_one, &record.state);
  if (!unclaimed.empty())
    throw DeckError(refusal(text("it also has the state '", unclaimed.begin()->first, "'")));
}

void Checkpoints::restore(Context& context, const StoredField& stored,
                          const app::NamedArray& variable) const {
  const ConstTensor own = as_numbers(variable.values);
  const FieldPart part(ranks_, {stored.name, own, variable.rows});
  if (own.dtype() != stored.dtype || part.whole != stored.shape) {
    throw DeckError(
        refusal(text("its state '", stored.name, "' is ", name_of(stored.dtype), ' ', stored.shape,
                     ", but is now ", name_of(own.dtype()), ' ', part.whole)));
  }
  const std::string damage = refusal(text("its state '", stored.name, "' is damaged"));
  const Dataset dataset({path_, '/' + stored.name});
  if (dataset.dtype() != stored.dtype || dataset.shape() != stored.shape) throw DataError(damage);
  const ConstTensor values = dataset.read(some_rows(Window::onto(stored.shape), part.rows));
  const std::uint64_t mine = checksum_of(values, part.position());
  if ((variable.rows == app::Rows::share ? sum_over(ranks_, mine) : mine) != stored.checksum)
    throw DataError(damage);
  // State::keep takes only variables that may be written.
  assign_from_host(
      context,
      {const_cast<void*>(own.data()), own.dtype(), own.shape(), own.strides(), own.memory()},
      values);
}

void Checkpoints::write(Context& context, CheckpointRecord record, const app::StateFunction& state,
                        Attributes attributes) const {
  FieldFile file(context, ranks_, temporary_, path_);
  StateVisitor::pass(state, ranks_, [&](const app::NamedArray& variable) { file.write(variable); });
  record.identity = identity_;
  record.state = file.fields();
  attributes[record_attribute] = record.json();
  file.publish(attributes);
}

void Checkpoints::remove() const {
  for (const auto& file : {path_, temporary_}) {
    if (std::error_code ignored; ranks_.is_first()) std::filesystem::remove(file, ignored);
  }
}

}  // namespace strew::detail
