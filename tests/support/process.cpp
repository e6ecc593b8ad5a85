#include "tests/support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace strew::test {

Process::Process(const std::string& command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  fcntl(ends[0], F_SETPIPE_SZ, 4096);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const char* const arguments[] = {"sh", "-c", command.c_str(), nullptr};
  const int error =
      posix_spawnp(&id_, "sh", &actions, nullptr, const_cast<char* const*>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::runtime_error("no shell");
  output_ = fdopen(ends[0], "r");
  std::setvbuf(output_, nullptr, _IONBF, 0);
}

Process::~Process() {
  if (id_ != 0) {
    send(SIGKILL);
    wait();
  }
  std::fclose(output_);
}

bool Process::read_lines(int count) {
  while (count > 0) {
    const int c = std::fgetc(output_);
    if (c == EOF) return false;
    if (c == '\n') --count;
  }
  return true;
}

void Process::send(int signal) const { kill(id_, signal); }

Process::End Process::wait() {
  while (read_lines(1)) continue;
  int status = 0;
  rusage usage{};
  wait4(std::exchange(id_, 0), &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), usage.ru_maxrss};
}

}  // namespace strew::test
