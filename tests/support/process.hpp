#pragma once

#include <sys/types.h>
#include <cstdio>
#include <string>

namespace strew::test {

/// A shell command that runs beside the test. Its standard output is a small pipe, so it is never
/// more than some dozen lines ahead of what the test has read.
class Process {
 public:
  explicit Process(const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// False if the command ends before it has printed that many lines.
  bool read_lines(int count);
  void send(int signal) const;

  struct End {
    int code;       ///< or minus the signal that ended it
    long peak_kib;  ///< the most memory that it or one descendant had
  };
  End wait();

 private:
  pid_t id_ = 0;
  std::FILE* output_ = nullptr;
};

}  // namespace strew::test
