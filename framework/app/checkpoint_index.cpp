#include "framework/app/checkpoint_index.hpp"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "framework/io/dataset/listing.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Kills the process after this much more CPU time, so waiting for a slow disk does not count.
void allow_seconds(int seconds) {
  const itimerval timer{{}, {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

Json ask_hdf5(const fs::path& path) {
  constexpr int seconds_for_each = 3;
  try {
    allow_seconds(seconds_for_each);
    Json answer{{"record", root_attribute(path, checkpoint_attribute)},
                {"offsets", Json::object()}};
    allow_seconds(seconds_for_each);
    for (const auto& [name, source] : datasets_below({path, "/"})) {
      allow_seconds(seconds_for_each);
      const auto offset = Dataset(source).offset_in_file();
      if (!offset) throw DatasetError(source, "it is damaged, or no longer stored as plain bytes");
      answer["offsets"][name.substr(1)] = *offset;
    }
    return answer;
  } catch (const std::exception& error) {
    return {{"fault", message_for(error)}};
  }
}

[[noreturn]] void answer_as_child(const fs::path& path, int pipe) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  for (const int signal : {SIGPROF, SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) std::signal(signal, SIG_DFL);
  const std::vector<std::uint8_t> bytes = (close(STDERR_FILENO), Json::to_cbor(ask_hdf5(path)));
  std::FILE* const parent = fdopen(pipe, "w");
  std::fwrite(bytes.data(), 1, bytes.size(), parent);
  _exit(std::fclose(parent));
}

}  // namespace

CheckpointIndex CheckpointIndex::of(const fs::path& path) {
  std::error_code missing;
  CheckpointIndex index{last_write_time(path, missing)};
  if (missing) return index.fault = missing.message(), index;
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) {
    throw ResourceError(text("cannot start a process to read ", path.string(), ": ",
                             std::generic_category().message(errno)));
  }
  if (child == 0) answer_as_child(path, ends[1]);
  close(ends[1]);
  std::FILE* const from_child = fdopen(ends[0], "r");
  const Json answer = Json::from_cbor(from_child, true, false);
  std::fclose(from_child);
  waitpid(child, nullptr, 0);
  index.fault = answer.is_discarded() ? "it is damaged" : answer.value("fault", "");
  if (!index.fault.empty()) return index;
  answer.at("record").get_to(index.record);
  answer.at("offsets").get_to(index.offsets);
  return index;
}

bool CheckpointIndex::is_current(const fs::path& path) const {
  std::error_code ignored;
  return last_write_time(path, ignored) == written;
}

}  // namespace strew::detail
