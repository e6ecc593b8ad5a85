#include "framework/program/process/startup.hpp"

#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "framework/io/hdf5/shutdown.hpp"
#include "framework/program/process/world.hpp"
#include "framework/system/affinity.hpp"
#include "framework/system/thread_count.hpp"
#include "ops/core/arithmetic_mode.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/processor.hpp"

namespace strew::detail {
namespace {

/// For handlers of signals and of exit.
[[noreturn]] void leave_with(ExitCode code, const char* line) {
  std::ignore = write(STDERR_FILENO, line, std::strlen(line));
  abort_world(static_cast<int>(code));
  _exit(static_cast<int>(code));
}

void leave_on_other_processor(int /*signal*/) {
  leave_with(
      ExitCode::no_resources,
      "strew: illegal instruction; if it was built on another kind of node, build it on this "
      "kind, or with -DSTREW_PORTABLE=ON\n");
}

/// Runs before static initialisers, which may already use instructions that this CPU lacks.
[[gnu::constructor(101)]] void check_processor() {
  std::signal(SIGILL, leave_on_other_processor);  // processor_fault covers only x86-64
  // Under a launcher, exiting would hang the other ranks in MPI_Init. Context throws later instead.
  if (const char* const fault = processor_fault(); fault != nullptr && !is_one_of_many_tasks()) {
    std::fprintf(stderr, "strew: %s\n", fault);
    _exit(static_cast<int>(ExitCode::no_resources));
  }
}

/// OpenMP exits with 1 if it cannot create a thread, but that code means a mismatch. While this
/// lives, any exit becomes ExitCode::no_resources, except that of --kokkos-help.
class ThreadStartGuard {
 public:
  explicit ThreadStartGuard(const std::vector<std::string>& arguments) {
    const auto is_help = [](const std::string& flag) { return flag.ends_with("-help"); };
    exit_is_failure = std::none_of(arguments.begin(), arguments.end(), is_help);
    std::atexit([] {
      if (!exit_is_failure) return;
      leave_with(ExitCode::no_resources,
                 "strew: the threads could not be started; ask for fewer threads or a smaller "
                 "OMP_STACKSIZE, or raise the limits on memory and processes\n");
    });
  }
  ThreadStartGuard(const ThreadStartGuard&) = delete;
  ThreadStartGuard& operator=(const ThreadStartGuard&) = delete;
  ~ThreadStartGuard() { exit_is_failure = false; }

 private:
  static inline std::atomic<bool> exit_is_failure = false;
};

/// Skips HDF5's exit handler, which would crash. The handler that is registered last runs first.
void exit_before_hdf5_does(ExitCode code) {
  static const ExitCode last_code = code;
  std::atexit([] {
    if (!is_world_abandoned()) flush_open_hdf5_files();
    std::fflush(nullptr);
    _exit(static_cast<int>(last_code));
  });
}

KokkosScope start_kokkos(const std::vector<std::string>& flags) {
  try {
    const std::vector<std::string> arguments = with_possible_thread_count(flags, std::cerr);
    const ThreadStartGuard guard(arguments);
    return KokkosScope(arguments);
  } catch (const ArgumentError& error) {
    throw DeckError(error.what());
  }
}

}  // namespace

Backend::Backend(const std::vector<std::string>& kokkos_flags, bool is_alone)
    : scope_(start_kokkos(kokkos_flags)) {
  if (is_alone) spread_threads(Runtime::of(context_));
}

ExitCode print_error(std::string_view program, const std::exception& error, std::ostream& errors) {
  errors << program << ": " << message_for(error) << std::endl;
  return exit_code_for(error);
}

int guarded_main(std::string_view program, const std::function<ExitCode()>& work) {
  const DefaultArithmetic arithmetic;  // a preloaded library may have changed it
  // A closed pipe or a file size limit should fail a write, not end the run.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  ExitCode code = ExitCode::ok;
  try {
    code = work();
  } catch (const std::exception& error) {
    code = print_error(program, error, std::cerr);
    abort_world(static_cast<int>(code));
  }
  if (is_hdf5_unsound() || is_world_abandoned()) exit_before_hdf5_does(code);
  return static_cast<int>(code);
}

}  // namespace strew::detail
