#include "framework/io/hdf5/hdf5.hpp"
#include "framework/batch/deck/slice.hpp"
#include "framework/io/tensors/compare.hpp"
#include "strew/io.hpp"
#include "tests/support/random_case.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

using Hdf5 = Sandbox;
TEST_F(Hdf5, TheProgramKeepsItsErrorPrinter) {
  int calls = 0;
  H5E_auto2_t usual = nullptr;
  void* usual_data = nullptr;
  H5Eget_auto2(H5E_DEFAULT, &usual, &usual_data);
  H5Eset_auto2(
      H5E_DEFAULT, [](hid_t, void* count) { return ++*static_cast<int*>(count), 0; }, &calls);
  Context context;
  const std::string file = folder_ / "a.h5";
  for (const char* const name : {":/x", ":/a/y"}) io::write(context, file + name, floats({1}));
  io::read(context, floats({0}), file + ":/a/y");
  EXPECT_THROW(io::shape_of(file + ":/z"), Error);
  EXPECT_EQ(calls, 0);
  EXPECT_LT(H5Fopen((file + ".gone").c_str(), H5F_ACC_RDONLY, H5P_DEFAULT), 0);
  EXPECT_EQ(calls, 1);
  H5Eset_auto2(H5E_DEFAULT, usual, usual_data);
}

TEST_F(Hdf5, AFileThatTheProgramHasOpenIsWrittenInPlace) {
  Context context;
  const std::string file = folder_ / "out.h5";
  {
    const Handle own(H5Fcreate(file.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    io::write(context, file + ":/x", floats({1}));
    const Handle later(H5Gcreate2(*own, "later", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  }
  EXPECT_TRUE(holds(output("x"), {1}));
  EXPECT_EQ(H5Iget_type(*open_object({file, "/later"})), H5I_GROUP);
}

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

TEST_F(Hdf5, ReadsOtherSpellingsAndFilters) {
  const auto sample = [](const char* name) { return read_dataset(from_h5py(), name); };
  EXPECT_TRUE(holds(sample("matlab"), {std::complex(1.0, -2.0)}));
  EXPECT_TRUE(holds(sample("swapped"), {std::complex(1.0, -2.0)}));
  EXPECT_TRUE(holds(sample("colours"), {7, 0}));
  EXPECT_TRUE(holds(sample("wide"), {0.1, -INFINITY, NAN, -0.0}));
  EXPECT_EQ(sample("null").shape(), Shape{0});
  EXPECT_EQ(sample("vectors").shape(), (Shape{2, 3}));
  EXPECT_TRUE(holds(Dataset({from_h5py(), "vectors"}).read(Window{{2}, {-2}, 5}), {6, 4}));
  Values ramp;
  for (int i = 0; i < 600; ++i) ramp.emplace_back(i % 50);
  EXPECT_TRUE(holds(sample("gzip"), ramp));
  if (H5Zfilter_avail(32000) <= 0) GTEST_SKIP() << "this build has no liblzf";
  EXPECT_TRUE(holds(sample("lzf"), ramp));
}

TEST_F(Hdf5, AVirtualDatasetNeedsAllOfItsSources) {
  std::filesystem::create_directory(folder_ / "data");
  std::filesystem::copy(from_h5py(), folder_ / "data");
  const std::string step = lookup("a", "'data/from_h5py.h5:/joined'", "[2, 3, 5]");
  store("data/part.h5", {{"x", floats({1, 2, 3, 4, 5})}});
  ASSERT_EQ(run(step).code, 0);
  EXPECT_TRUE(holds(output("a"), {100, 3, 5}));
  EXPECT_EQ(run(step, "--output data/part.h5").code, 2);
  store("data/part.h5", {{"x", floats({1, 2, 3, 4})}});
  EXPECT_TRUE(mentions(run(step).err, "needs more of its source"));
  store("data/part.h5", {{"y", floats({1, 2, 3, 4, 5})}});
  EXPECT_TRUE(mentions(run(step).err, "the file has no x"));
}

TEST_F(Hdf5, ASeriesBeyondTheOpenFileLimitNeedsAllOfItsSources) {
  std::filesystem::copy(from_h5py(), folder_);
  for (int k = 0; k < 100; ++k) store(text("block", k, ".h5"), {{"x", floats({k})}});
  const std::string step = lookup("a", "'from_h5py.h5:/series'", "[1, 99]",
                                  "expect = { from = [1, 99], dtype = 'float32' }");
  EXPECT_EQ(run(step, "", "ulimit -n 64;").code, 0);
  EXPECT_EQ(run(step, "--output block50.h5").code, 2);
  std::filesystem::remove(folder_ / "block50.h5");
  EXPECT_TRUE(mentions(run(step).err, "block50.h5:x: cannot open"));
}

TEST_F(Hdf5, SlicingAHugeDatasetReadsOnlyTheSlice) {
  const auto slice = [&](const char* subscript) {
    const std::string input =
        text("{ from = '", from_h5py().string(), ":/huge', slice = '", subscript, "' }");
    const Run result = run("[[step]]\nname = 'x'\nop = 'index'\nindices = []\ninput = " + input);
    EXPECT_EQ(result.code, 0) << result.err;
    return output("x");
  };
  EXPECT_TRUE(holds(slice("-1, :-4:-1"), {7, 6, -1}));
  EXPECT_TRUE(holds(slice("536870912::-268435456, 8:10"), {5, -1, -1, -1, -1, -1}));
}

TEST_F(Hdf5, ReadingAViewEqualsViewingTheValues) {
  const Shape shape{4, 1, 7, 5};
  Values values;
  for (int i = 0; i < element_count(shape); ++i) values.emplace_back(i);
  store("in.h5", {{"x", make(DType::int16, shape, values)}});
  const Dataset dataset({folder_ / "in.h5", "x"});
  const ConstTensor whole = dataset.read(Window::onto(shape));
  const std::array items{":", "::-1", "1::2", "-1", "3:0:-2", "2:2", "::3", "0"};
  std::mt19937 random(1);
  for (int k = 0; k < 500; ++k) {
    std::string subscript;
    for (int dim = 0; dim < shape.rank(); ++dim)
      subscript += text(items[random() % items.size()], ',');
    Window view = sliced(Window::onto(shape), parse_slice(subscript));
    if (view.shape.rank() == 3) view = permuted(view, {2, 0, 1});
    const ConstTensor box = dataset.read(bounding_box(shape, view), Decoding::stored, k % 2 == 0);
    const ConstTensor got = window_within_box(shape, view, box);
    EXPECT_EQ(difference(got, apply_window(whole, view)), std::nullopt) << subscript;
    if (k % 2 == 0) {
      EXPECT_EQ(got.strides(), view.strides) << subscript;
    }
  }
}

TEST_F(Hdf5, WhatCannotBeReadGetsOneLineWithTheCause) {
  std::filesystem::copy(from_h5py(), folder_);
  write("text.h5", "not HDF5");
  store("cut.h5", {{"x", filled(DType::float32, {10'000}, 1)}});
  std::filesystem::resize_file(folder_ / "cut.h5", 20'000);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gone.h5:/x", "No such file"},
      {"text.h5:/x", "cannot open it as an HDF5 file"},
      {"cut.h5:/x", "truncated"},
      {"from_h5py.h5:/absent/x", "the file has no /absent"},
      {"from_h5py.h5:/little", "it is a group"},
      {"from_h5py.h5:/words", "its elements are text"},
      {"from_h5py.h5:/too_wide", "more digits or range than float64"},
      {"from_h5py.h5:/unknown", "needs the filter unnamed (number 40000)"},
      {"from_h5py.h5:/link", "/link is a broken link to linked.h5:/x"},
      {"from_h5py.h5:/dangling/x", "/dangling is a broken link to /nowhere"},
      {"from_h5py.h5:/virtual", "part.h5:x: cannot open it as an HDF5 file"},
      {"from_h5py.h5:/nested", "part.h5:x: cannot open it as an HDF5 file"},
      {"from_h5py.h5:/circular", "in a circle"},
      {"from_h5py.h5:/raw", "raw files"},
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
