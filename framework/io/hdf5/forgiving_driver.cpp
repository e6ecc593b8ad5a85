#include "framework/io/hdf5/forgiving_driver.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

namespace strew::detail {
namespace {

struct DriverFile : H5FD_t {
  int descriptor;
  int* error;
  haddr_t length;
  haddr_t allocated;

  void fail() const { *error = *error != 0 ? *error : errno; }
};

DriverFile& own(H5FD_t* file) { return *static_cast<DriverFile*>(file); }
const DriverFile& own(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

H5FD_t* open_for_driver(const char* name, unsigned flags, hid_t access, haddr_t /*most*/) {
  int* const error = *static_cast<int* const*>(H5Pget_driver_info(access));
  // HDF5 probes for the file before creating it, so each attempt overwrites the last one's error.
  const int creates = (flags & H5F_ACC_CREAT) != 0 ? O_CREAT | O_EXCL : 0;
  const int descriptor =
      open(name, ((flags & H5F_ACC_RDWR) != 0 ? O_RDWR : O_RDONLY) | O_CLOEXEC | creates, 0666);
  *error = descriptor < 0 ? errno : 0;
  if (descriptor < 0) return nullptr;
  return new DriverFile{
      {}, descriptor, error, static_cast<haddr_t>(lseek(descriptor, 0, SEEK_END)), 0};
}

herr_t close_for_driver(H5FD_t* file) {
  if (close(own(file).descriptor) != 0) own(file).fail();
  delete &own(file);
  return 0;
}

herr_t read_for_driver(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address,
                       std::size_t size, void* buffer) {
  auto* const bytes = static_cast<char*>(buffer);
  for (std::size_t done = 0; done < size;) {
    const ssize_t got =
        pread(own(file).descriptor, bytes + done, size - done, static_cast<off_t>(address + done));
    if (got < 0 && errno != EINTR) own(file).fail();
    if (got == 0 || *own(file).error != 0) return std::fill(bytes + done, bytes + size, 0), 0;
    done += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  }
  return 0;
}

herr_t write_for_driver(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address,
                        std::size_t size, const void* buffer) {
  for (std::size_t done = 0; done < size && *own(file).error == 0;) {
    const ssize_t put = pwrite(own(file).descriptor, static_cast<const char*>(buffer) + done,
                               size - done, static_cast<off_t>(address + done));
    if (put < 0 && errno != EINTR) own(file).fail();
    done += static_cast<std::size_t>(std::max<ssize_t>(put, 0));
  }
  own(file).length = std::max(own(file).length, address + size);
  return 0;
}

herr_t truncate_for_driver(H5FD_t* handle, hid_t /*transfer*/, hbool_t /*is_closing*/) {
  DriverFile& file = own(handle);
  if (file.length != file.allocated && *file.error == 0 &&
      ftruncate(file.descriptor, static_cast<off_t>(file.allocated)) != 0) {
    file.fail();
  }
  file.length = file.allocated;
  return 0;
}

H5FD_class_t driver_class() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // HDF5 leaves 256 to 511 to drivers that are not published
#endif
  driver.name = "strew";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(int*);
  driver.open = open_for_driver;
  driver.close = close_for_driver;
  driver.read = read_for_driver;
  driver.write = write_for_driver;
  driver.truncate = truncate_for_driver;
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return own(file).length; };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return own(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    return own(file).allocated = end, 0;
  };
  // No sieve buffer: a result must be in the file once its dataset is closed.
  driver.query = [](const H5FD_t*, unsigned long* features) {
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
  };
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
  std::copy(std::begin(free_lists), std::end(free_lists), driver.fl_map);
  return driver;
}

}  // namespace

Handle forgiving_access(int& error) {
  // It is registered anew if the program has closed HDF5 meanwhile.
  static hid_t driver = H5I_INVALID_HID;
  if (H5Iget_type(driver) != H5I_VFL) {
    const H5FD_class_t functions = driver_class();
    driver = H5FDregister(&functions);
  }
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  int* const address = &error;
  H5Pset_driver(*access, driver, static_cast<const void*>(&address));
  return access;
}

}  // namespace strew::detail
