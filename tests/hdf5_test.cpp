#include "tests/support/random_case.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using Hdf5 = Sandbox;
TEST_F(Hdf5, EveryTypeAndLayoutComesBackAsItWasWritten) {
  RandomCase random(4);
  for (const DType dtype : every<DType>()) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{3, 4, 5}}) {
      const Values values = random.values(dtype, element_count(shape), Reduce::assign);
      store("out.h5", {{"x", make(dtype, shape, random.strides(shape), values)}});
      const ConstTensor read_back = output("x");
      EXPECT_EQ(read_back.dtype(), dtype);
      EXPECT_EQ(read_back.shape(), shape);
      EXPECT_TRUE(holds(read_back, values)) << name_of(dtype);
    }
  }
}

TEST_F(Hdf5, ReadsWhatH5pyWritesInEitherByteOrder) {
  for (const DType dtype : every<DType>()) {
    if (dtype == DType::bfloat16) continue;
    Values expected{0, 1, dtype == DType::boolean ? 1 : 100};
    if (is_complex(dtype)) expected.back() = std::complex(100.0, -2.0);
    for (const char* order : {"little/", "big/"}) {
      const ConstTensor tensor = read_dataset(from_h5py(), text(order, name_of(dtype)));
      EXPECT_EQ(tensor.dtype(), dtype);
      EXPECT_TRUE(holds(tensor, expected)) << order << name_of(dtype);
    }
  }
}

TEST_F(Hdf5, WhatCannotBeReadGetsOneLineWithTheCause) {
  write("text.h5", "not HDF5");
  store("cut.h5", {{"x", filled(DType::float32, {10'000}, 1)}});
  std::filesystem::resize_file(folder_ / "cut.h5", 20'000);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gone.h5:/x", "No such file"},
      {"text.h5:/x", "cannot open it as an HDF5 file"},
      {"cut.h5:/x", "truncated"},
      {text(from_h5py().string(), ":/absent"), "cannot open the dataset"},
      {text(from_h5py().string(), ":/little"), "cannot open the dataset"},
      {text(from_h5py().string(), ":/words"), "its elements are not"},
      {text(from_h5py().string(), ":/virtual"), "virtual datasets"},
      {text(from_h5py().string(), ":/raw"), "raw files"},
  };
  for (const auto& [source, cause] : cases) {
    const Run result = run(lookup("a", "'" + source + "'", "[0]"));
    EXPECT_EQ(result.code, 3);
    EXPECT_TRUE(mentions(result.err, source));
    EXPECT_TRUE(mentions(result.err, cause));
    EXPECT_EQ(std::count(result.err.begin(), result.err.end(), '\n'), 1) << result.err;
  }
}

}  // namespace
}  // namespace strew::test
