#include "framework/batch/deck/job_array.hpp"

#include <charconv>
#include <numeric>

#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// For each step, the first step of its chain, by union-find.
std::vector<std::size_t> chains_of(const Deck& deck) {
  std::vector<std::size_t> first(deck.steps.size());
  std::iota(first.begin(), first.end(), std::size_t{0});
  const auto head_of = [&](std::size_t step) {
    while (first[step] != step) step = first[step] = first[first[step]];
    return step;
  };
  std::map<std::string, std::size_t> maker;
  for (std::size_t i = 0; i < deck.steps.size(); ++i) {
    for (const ResultSource& source : deck.steps[i].sources<ResultSource>()) {
      const std::size_t a = head_of(i);
      const std::size_t b = head_of(maker.at(source.name));
      first[std::max(a, b)] = std::min(a, b);
    }
    for (const std::string& result : deck.steps[i].results) maker[result] = i;
  }
  for (std::size_t& head : first) head = first[head];
  return first;
}

}  // namespace

ArrayTask ArrayTask::parse(const std::string& fraction) {
  const auto read = [](std::string_view digits, std::size_t& value) {
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return parsed.ec == std::errc{} && parsed.ptr == digits.data() + digits.size();
  };
  ArrayTask shard;
  const std::size_t slash = fraction.find('/');
  if (slash == std::string::npos || !read(fraction.substr(0, slash), shard.number) ||
      !read(fraction.substr(slash + 1), shard.count) || shard.number >= shard.count) {
    throw DeckError(text("--shard is '", fraction, "', but must be K/N with K from 0 to N - 1"));
  }
  return shard;
}

std::filesystem::path ArrayTask::output_for(std::filesystem::path output) const {
  if (output.empty()) return output;
  return output.replace_filename(
      text(output.stem().string(), '.', number, "-of-", count, output.extension().string()));
}

Deck ArrayTask::part_of(Deck deck) const {
  const std::vector<std::size_t> chains = chains_of(deck);
  std::vector<Step> steps = std::exchange(deck.steps, {});
  std::map<std::size_t, std::size_t> turns;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (turns.emplace(chains[i], turns.size()).first->second % count == number)
      deck.steps.push_back(std::move(steps[i]));
  }
  return deck;
}

}  // namespace strew::detail
