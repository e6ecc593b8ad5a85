// Compiled for the same processor as the kernels. It holds only data, so it is safe on any other.

#include "ops/core/processor.hpp"

// The compiler defines the macro of each extension that it may use as 1.
#define STREW_SPELLING(macro) #macro
#define STREW_IS_ONE(macro) (STREW_SPELLING(macro)[0] == '1')

namespace strew::detail {

constinit const InstructionSet instruction_sets[] = {
    {"SSE4.2", STREW_IS_ONE(__SSE4_2__), 1, 0, 'c', 20},
    {"POPCNT", STREW_IS_ONE(__POPCNT__), 1, 0, 'c', 23},
    {"SSE4a", STREW_IS_ONE(__SSE4A__), 0x80000001, 0, 'c', 6},
    {"AVX", STREW_IS_ONE(__AVX__), 1, 0, 'c', 28},
    {"F16C", STREW_IS_ONE(__F16C__), 1, 0, 'c', 29},
    {"AVX2", STREW_IS_ONE(__AVX2__), 7, 0, 'b', 5},
    {"FMA", STREW_IS_ONE(__FMA__), 1, 0, 'c', 12},
    {"MOVBE", STREW_IS_ONE(__MOVBE__), 1, 0, 'c', 22},
    {"LZCNT", STREW_IS_ONE(__LZCNT__), 0x80000001, 0, 'c', 5},
    {"BMI", STREW_IS_ONE(__BMI__), 7, 0, 'b', 3},
    {"BMI2", STREW_IS_ONE(__BMI2__), 7, 0, 'b', 8},
    {"AVX-512", STREW_IS_ONE(__AVX512F__), 7, 0, 'b', 16},
    {"AVX-512 DQ", STREW_IS_ONE(__AVX512DQ__), 7, 0, 'b', 17},
    {"AVX-512 CD", STREW_IS_ONE(__AVX512CD__), 7, 0, 'b', 28},
    {"AVX-512 BW", STREW_IS_ONE(__AVX512BW__), 7, 0, 'b', 30},
    {"AVX-512 VL", STREW_IS_ONE(__AVX512VL__), 7, 0, 'b', 31},
    {"AVX-512 VNNI", STREW_IS_ONE(__AVX512VNNI__), 7, 0, 'c', 11},
    {"AVX-512 IFMA", STREW_IS_ONE(__AVX512IFMA__), 7, 0, 'b', 21},
    {"AVX-512 VBMI", STREW_IS_ONE(__AVX512VBMI__), 7, 0, 'c', 1},
    {"AVX-512 VBMI2", STREW_IS_ONE(__AVX512VBMI2__), 7, 0, 'c', 6},
    {"AVX-512 BITALG", STREW_IS_ONE(__AVX512BITALG__), 7, 0, 'c', 12},
    {"AVX-512 VPOPCNTDQ", STREW_IS_ONE(__AVX512VPOPCNTDQ__), 7, 0, 'c', 14},
    {"GFNI", STREW_IS_ONE(__GFNI__), 7, 0, 'c', 8},
    {"AVX-512 BF16", STREW_IS_ONE(__AVX512BF16__), 7, 1, 'a', 5},
    {"AVX-VNNI", STREW_IS_ONE(__AVXVNNI__), 7, 1, 'a', 4},
    {"AVX-512 FP16", STREW_IS_ONE(__AVX512FP16__), 7, 0, 'd', 23},
    {"APX", STREW_IS_ONE(__APX_F__), 7, 1, 'd', 21},
    {},
};

}  // namespace strew::detail
