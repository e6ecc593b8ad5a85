#include "ops/core/processor.hpp"

#include <cstdio>
#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace strew::detail {
namespace {

bool is_present([[maybe_unused]] const InstructionSet& set) {
#ifdef __x86_64__
  unsigned words[4] = {};
  __get_cpuid_count(set.leaf, set.subleaf, &words[0], &words[1], &words[2], &words[3]);
  return (words[set.word - 'a'] >> set.bit & 1U) != 0;
#else
  return true;
#endif
}

/// Avoids std::string: the linker could pick a copy of its inline functions that was compiled with
/// the very instructions that this processor lacks.
const char* describe_first_missing() {
  static char message[256];
  for (const InstructionSet* set = instruction_sets; set->name != nullptr; ++set) {
    if (!set->is_used || is_present(*set)) continue;
    std::snprintf(message, sizeof message,
                  "this strew was built for a processor with %s, which this one lacks; build it on "
                  "this kind of node, or with -DSTREW_PORTABLE=ON, on a Kokkos whose Kokkos_ARCH_* "
                  "suits this one",
                  set->name);
    return message;
  }
  return nullptr;
}

}  // namespace

const char* processor_fault() {
  static const char* const fault = describe_first_missing();
  return fault;
}

}  // namespace strew::detail
