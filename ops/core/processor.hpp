#pragma once

// Whether this processor has the instructions that the kernels were compiled with.

namespace strew::detail {

/// An extension of x86-64, and the bit by which `cpuid` reports it.
struct InstructionSet {
  const char* name;
  bool is_used;
  unsigned leaf;
  unsigned subleaf;
  char word;  ///< 'a' for eax to 'd' for edx
  unsigned bit;
};

/// The oldest come first, and an entry without a name ends the list.
extern const InstructionSet instruction_sets[];

/// Why the kernels cannot run here; null if they can.
const char* processor_fault();

}  // namespace strew::detail
