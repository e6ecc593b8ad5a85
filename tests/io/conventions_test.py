"""What writers say of a dataset in its attributes. The files imitate those writers' own."""

import json

import h5py
import numpy as np
from sandbox import Sandbox, copy_step

BARE = np.bytes_("This is a netCDF dimension but not a netCDF variable.         3")


class Types(Sandbox):
    def test_a_bit_field_is_bool_only_in_a_file_of_pytables(self):
        for name in "tables.h5", "plain.h5":
            with self.file(name) as file:
                space = h5py.h5s.create_simple((3,))
                flags = h5py.h5d.create(file.id, b"flags", h5py.h5t.STD_B8LE, space)
                flags.write(space, space, np.uint8([1, 0, 1]), h5py.h5t.STD_B8LE)
        with self.file("tables.h5") as file:
            file.attrs["PYTABLES_FORMAT_VERSION"] = np.bytes_("2.1")
        self.assert_reads("tables.h5:/flags", [True, False, True])
        self.assert_reads("tables.h5:/flags", np.uint8([1, 0, 1]), "dtype = 'uint8'")
        self.assert_reads("plain.h5:/flags", np.uint8([1, 0, 1]))

    def test_a_marked_bool_selects_as_a_mask(self):
        self.store("a.h5", "matlab", np.uint8([0, 2, 1]), MATLAB_class=np.bytes_("logical"))
        self.store("a.h5", "xarray", np.int8([0, 1, 1]), dtype="bool")
        for name in "matlab", "xarray":
            step = "[[step]]\nname = 'x'\nop = 'index'\ninput = [7, 8, 9]\n"
            done = self.run_deck(f"{step}indices = ['a.h5:/{name}']")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assert_same(self.output("x"), [8, 9])

    def test_empty_arrays(self):
        def matlab(name, kind):
            shape = np.uint64([0, 3])
            self.store("a.h5", name, shape, MATLAB_class=np.bytes_(kind), MATLAB_empty=np.uint8(1))

        matlab("double", "double")
        matlab("logical", "logical")
        matlab("cell", "cell")
        pickled = np.bytes_("(I0\nI2\ntp0\n.")
        self.store("a.h5", "pandas", [[1.5]], value_type=np.bytes_("int32"), shape=pickled)
        self.assert_reads("a.h5:/double", np.empty((3, 0)))
        self.assert_reads("a.h5:/logical", np.empty((3, 0), bool))
        self.assert_refused("a.h5:/cell", "empty MATLAB array of the class cell")
        self.assert_reads("a.h5:/pandas", np.empty((2, 0), np.int32))

    def test_unsigned(self):
        for size in "1248":
            stored = np.array([-1, 5], f">i{size}")
            self.store("a.h5", size, stored, _Unsigned=np.bytes_("True "))
            self.assert_reads(f"a.h5:/{size}", stored.astype(f"u{size}"))
        self.store("a.h5", "signed", np.uint8([255]), _Unsigned="false")
        self.assert_reads("a.h5:/signed", np.int8([-1]))


class NetCdf(Sandbox):
    def setUp(self):
        super().setUp()
        with self.file("a.nc") as file:
            time = file.create_dataset("time", (0,), "f4", maxshape=(None,))
            time.make_scale()
            time.attrs["NAME"] = BARE
            for name, records, fill in ("long", 3, -1), ("short", 1, -9), ("unfilled", 2, None):
                values = np.arange(records * 2, dtype="i2").reshape(records, 2)
                variable = file.create_dataset(
                    name, data=values, maxshape=(None, 2), fillvalue=fill
                )
                variable.dims[0].attach_scale(time)

    def test_a_dimension_without_a_variable_has_no_values(self):
        self.assert_refused("a.nc:/time", "netCDF dimension that has no variable")
        self.store("a.nc", "_nc4_non_coord_time", [1])
        self.assert_refused("a.nc:/time", "is stored as /_nc4_non_coord_time")

    def test_a_coordinate_variable_names_its_further_dimensions_by_number(self):
        with self.file("a.nc") as file:
            file["time"].attrs["_Netcdf4Dimid"] = 4
            for name, number, records in ("x", 5, 1), ("y", 6, 4):
                values = np.ones((1, records))
                scale = file.create_dataset(name, data=values, maxshape=(1, None), fillvalue=7)
                scale.make_scale()
                scale.attrs.update(_Netcdf4Dimid=number, _Netcdf4Coordinates=[number, 4])
        self.assert_reads("a.nc:/x", [[1.0, 7, 7, 7]], warning="fill")
        self.assert_reads("a.nc:/long", np.int16([0, 2, 4, -1]), "slice = ':, 0'", warning="fill")

    def test_a_short_variable_is_filled_up_to_its_record_dimension(self):
        self.assert_reads("a.nc:/long", np.int16([[0, 1], [2, 3], [4, 5]]))
        self.assert_reads("a.nc:/short", np.int16([[0, 1], [-9, -9], [-9, -9]]), warning="-9")
        self.assert_reads("a.nc:/short", np.int16([-9, 1]), "slice = '::-2, 1'", warning="-9")
        self.assert_reads("a.nc:/unfilled", np.int16([-32767] * 2), "slice = '-1'", warning="fill")


class Decoding(Sandbox):
    def test_the_type_follows_the_data_and_then_the_attributes(self):
        stored = [3, -7, 1001, 99]
        for data, packing, result in [
            ("i2", "f4", "f4"),
            ("i2", "f8", "f8"),
            ("i4", "f4", "f4"),
            ("f4", "f8", "f4"),
        ]:
            scale, offset = np.array([0.1, 273.15], packing)
            markers = {"_FillValue": np.array(-7, data), "missing_value": np.array([99, 98], data)}
            name = data + packing
            values = np.array(stored, data)
            self.store("a.h5", name, values, scale_factor=scale, add_offset=offset, **markers)
            expected = values.astype(result) * scale.astype(result) + offset.astype(result)
            expected[[1, 3]] = np.nan
            self.assert_reads(f"a.h5:/{name}", expected, "decode = true")
            self.assert_reads(f"a.h5:/{name}", expected[::-2], "decode = true, slice = '::-2'")

    def test_a_marker_of_an_unsigned_variable_is_in_the_stored_type(self):
        self.store("a.h5", "x", np.int8([-1, -2]), _Unsigned="true", _FillValue=np.int8(-1))
        self.assert_reads("a.h5:/x", [np.nan, 254.0], "decode = true")

    def test_a_marker_beyond_the_type_marks_nothing(self):
        self.store("a.h5", "x", np.float16([1, np.inf]), _FillValue=1e20)
        self.assert_reads("a.h5:/x", [1, np.inf], "decode = true")

    def test_it_warns_only_where_decoding_would_change_a_value(self):
        self.store("a.h5", "scaled", [1, 2], scale_factor=0.5)
        self.store("a.h5", "holed", [1, -9], _FillValue=-9)
        self.store("a.h5", "plain", [1.0, np.nan], scale_factor=1.0, _FillValue=np.nan)
        self.assert_reads("a.h5:/scaled", [1, 2], warning="scale_factor.*decode = true")
        self.assert_reads("a.h5:/scaled", [1, 2], "decode = false")
        self.assert_reads("a.h5:/holed", [1, -9], warning="_FillValue")
        self.assert_reads("a.h5:/holed", [1], "slice = ':1'")
        self.assert_reads("a.h5:/plain", [1.0, np.nan])

    def test_the_report_and_inspect_tell_of_it(self):
        self.store("a.h5", "x", [1, 2], scale_factor=0.5)
        self.run_deck(copy_step("x", "a.h5:/x"), "--report", "report.json")
        (step,) = json.loads((self.folder / "report.json").read_text())["steps"]
        self.assertIn("scale_factor = 0.5", step["warnings"][0])
        self.assertIn("not decoded: scale_factor = 0.5", self.strew("inspect", "a.h5").stdout)

    def test_equal_numbers_under_another_scale_are_a_difference(self):
        self.store("a.h5", "x", [1, 2], scale_factor=0.5)
        self.store("b.h5", "x", [1, 2], scale_factor=0.25)
        self.assertEqual(self.strew("diff", "a.h5", "a.h5").returncode, 0)
        self.assertEqual(self.strew("diff", "a.h5", "b.h5").returncode, 1)

    def test_what_cannot_be_decoded(self):
        self.store("a.h5", "text", [1], scale_factor="0.5")
        self.store("a.h5", "complex", [1j], scale_factor=0.5)
        self.assert_refused("a.h5:/text", "scale_factor is not a real number", "decode = true")
        self.assert_refused("a.h5:/complex", "cannot decode", "decode = true")
