// strew/io.hpp, on tensors with the strides of Views.

#include <sys/resource.h>
#include <csignal>

#include "strew/io.hpp"
#include "tests/support/sandbox.hpp"

namespace strew::test {
namespace {

class ViewFiles : public Sandbox {
 protected:
  [[nodiscard]] std::string at(const std::string& path) const {
    return text((folder_ / "out.h5").string(), ':', path);
  }

  Context context_;
};

TEST_F(ViewFiles, AnyLayoutIsStoredRowMajorAndReadIntoAnyOther) {
  const Values values{1, 2, 3, 4, 5, 6};
  io::write(context_, at("/a/left"), make(DType::float64, {2, 3}, {1, 2}, values));
  io::write(context_, at("/scalar"), make(DType::int8, {}, {-3}));
  io::write(context_, at("/none"), filled(DType::float32, {0, 2}, 0));
  EXPECT_EQ(files(), std::vector<std::string>{"out.h5"});
  EXPECT_EQ(io::shape_of(at("/none")), (Shape{0, 2}));

  const Tensor spaced = make(DType::int16, {2, 3}, {-1, 5}, Values(6, 0));
  io::read(context_, spaced, at("/a/left"));
  EXPECT_TRUE(holds(spaced, values));
  const Tensor row = filled(DType::float16, {1, 3}, 0);
  io::read(context_, row, at("/a/left"), {.rows = RowRange{1, 2}});
  EXPECT_TRUE(holds(row, {4, 5, 6}));
  const Tensor scalar = filled(DType::float64, {}, 0);
  io::read(context_, scalar, at("/scalar"));
  EXPECT_TRUE(holds(scalar, {-3}));
}

TEST_F(ViewFiles, ErrorsNameTheDatasetAndTheCause) {
  io::write(context_, at("/a/x"), floats({1, 2.5}));
  const auto reading = [&](const Tensor& view, const std::string& name,
                           const io::ReadOptions& how = {}) {
    return message_of<Error>([&] { io::read(context_, view, name, how); });
  };
  EXPECT_TRUE(mentions(reading(longs({0, 0}), at("/a/x")), "x: the value 2.5 at position 1"));
  EXPECT_TRUE(mentions(reading(floats({0}), at("/a/x")), "shape [2], but the View has [1]"));
  EXPECT_TRUE(mentions(reading(floats({0}), at("/a/x"), {.rows = RowRange{2, 3}}), "not the rows"));
  EXPECT_TRUE(mentions(reading(floats({0}), at("/a/x"), {.field = "id"}), "no records"));
  EXPECT_TRUE(mentions(reading(floats({0}), at("/y")), "out.h5:/y"));
  EXPECT_TRUE(mentions(reading(floats({0}), "out.h5"), "FILE:/DATASET"));
}

TEST_F(ViewFiles, WritingReplacesOnlyADatasetAndLosesNothingWhenItFails) {
  io::write(context_, at("/a/x"), floats({1}));
  io::write(context_, at("/a/x"), longs({7, 8}));
  const auto writing = [&](const std::string& name, const Tensor& view) {
    return message_of<Error>([&] { io::write(context_, name, view); });
  };
  EXPECT_TRUE(mentions(writing(at("/a"), floats({1})), "it is a group"));
  EXPECT_TRUE(mentions(writing(at("/a/x/y"), floats({1})), "no dataset can have that path"));
  write("notes.txt", "mine");
  EXPECT_TRUE(
      mentions(writing((folder_ / "notes.txt:/x").string(), floats({1})), "as an HDF5 file"));
  EXPECT_EQ(read("notes.txt"), "mine");

  const Tensor large = upload(context_, std::vector<double>(1 << 17), {1 << 17});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1 << 19, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = writing(at("/a/x"), large);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(mentions(error, "File too large"));
  EXPECT_EQ(strew("inspect out.h5").out, "/a/x: int64 [2], 16 bytes, contiguous\n");
}

}  // namespace
}  // namespace strew::test
