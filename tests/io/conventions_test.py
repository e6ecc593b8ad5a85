"""What writers say of a dataset in its attributes. The files imitate those writers' own."""

import h5py
import numpy as np
from sandbox import Sandbox, step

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
        self.assert_reads("a.nc:/x", [[1.0, 7, 7, 7]])
        self.assert_reads("a.nc:/long", np.int16([0, 2, 4, -1]), "slice = ':, 0'")

    def test_a_short_variable_is_filled_up_to_its_record_dimension(self):
        self.assert_reads("a.nc:/long", np.int16([[0, 1], [2, 3], [4, 5]]))
        self.assert_reads("a.nc:/short", np.int16([[0, 1], [-9, -9], [-9, -9]]))
        self.assert_reads("a.nc:/short", np.int16([-9, 1]), "slice = '::-2, 1'")
        self.assert_reads("a.nc:/unfilled", [np.nan] * 2, "decode = true, slice = '-1'")
        self.assert_refused("a.nc:/unfilled", r"-32767 at position \[2, 0\] is netCDF's default")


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
            self.assert_reads(f"a.h5:/{name}", expected)
            self.assert_reads(f"a.h5:/{name}", values, "decode = false")
            self.assert_reads(f"a.h5:/{name}", expected[::-2], "decode = true, slice = '::-2'")

    def test_a_marker_of_an_unsigned_variable_is_in_the_stored_type(self):
        self.store("a.h5", "x", np.int8([-1, -2]), _Unsigned="true", _FillValue=np.int8(-1))
        self.assert_reads("a.h5:/x", [np.nan, 254.0], "decode = true")

    def test_a_marker_beyond_the_type_marks_nothing(self):
        self.store("a.h5", "x", np.float16([1, np.inf]), _FillValue=1e20)
        self.assert_reads("a.h5:/x", [1, np.inf], "decode = true")

    def test_each_way_of_being_missing(self):
        values = np.float32([-5, 0, 5, 10, 9.969209968386869e36])
        for number, (attributes, missing) in enumerate(
            [
                ({}, []),
                ({"_Netcdf4Coordinates": 0}, [4]),
                ({"_Netcdf4Coordinates": 0, "_FillValue": np.float32(np.nan)}, []),
                ({"_Netcdf4Coordinates": 0, "missing_value": [0, 10]}, [1, 3, 4]),
                ({"valid_range": [0, 10], "valid_min": 5}, [0, 4]),
                ({"valid_range": "0 10", "valid_min": 5}, [0, 1]),
                ({"valid_max": 5.0}, [3, 4]),
                ({"missing_value": "-5", "scale_factor": "2", "valid_range": [1, 2, 3]}, []),
            ]
        ):
            self.store("a.h5", str(number), values, **attributes)
            expected = values.copy()
            expected[missing] = np.nan
            self.assert_reads(f"a.h5:/{number}", expected)

    def test_a_valid_range_that_the_stored_type_cannot_hold_is_ignored(self):
        self.store("a.h5", "x", np.int16([1, 900]), scale_factor=0.5, valid_range=[0.25, 800.5])
        self.assert_reads("a.h5:/x", [0.5, 450])

    def test_bytes_have_no_default_fill(self):
        self.store("a.h5", "x", np.int8([-127]), _Netcdf4Coordinates=0)
        self.assert_reads("a.h5:/x", np.int8([-127]))

    def test_a_missing_integer_is_an_error_where_it_is_read(self):
        self.store("a.h5", "x", [1, 2, -9], _FillValue=-9)
        self.store("a.h5", "mask", np.int8([1, -9]), _FillValue=-9, dtype="bool")
        choices = "position 2 is its _FillValue.*decode = true.*decode = false.*bounds = skip"
        self.assert_refused("a.h5:/x", choices)
        self.assert_refused("a.h5:/x", choices, "slice = '::2', dtype = 'float64'")
        self.assert_refused("a.h5:/mask", "position 1 is its _FillValue")
        self.assert_reads("a.h5:/x", [1, 2], "slice = ':2'")
        self.assert_reads("a.h5:/mask", [True], "slice = ':1'")

    def test_an_index_that_skips_takes_what_is_missing_for_padding(self):
        table = list(range(1, 301))
        for dtype, marker in ("u1", 255), ("i2", 7), ("u8", 7), ("f4", 7), ("f8", np.nan):
            self.store("a.h5", dtype, np.array([2, marker, 1], dtype), _FillValue=marker)
            name = f"a.h5:/{dtype}"
            keys = {"input": table, "bounds": "skip"}
            self.assert_runs(
                step("plain", "take", index=name, **keys)
                + step("based", "take", index={"from": {"join": [name]}, "index_base": 1}, **keys)
                + step("sums", "index_reduce", index=name, src=1, **keys)
            )
            self.assert_same(self.output("plain"), [3, 0, 2])
            self.assert_same(self.output("based"), [2, 0, 1])
            self.assertEqual(self.output("sums").sum(), sum(table) + 2)
            self.assertEqual(
                self.run_deck(step("x", "take", input=table, index=name)).returncode, 3
            )

    def test_steps_that_read_one_dataset_each_decode_it_their_own_way(self):
        self.store("a.h5", "x", [0, 1], _FillValue=1)
        self.assert_fails(
            step("pads", "take", input=[5, 6], index="a.h5:/x", bounds="skip")
            + step("refuses", "take", input=[5, 6], index="a.h5:/x", bounds="clamp"),
            3,
            "'refuses'.*_FillValue",
        )

    def test_diff_and_inspect_take_the_stored_values_and_the_attributes(self):
        self.store("a.h5", "x", [1, 2], scale_factor=0.5)
        self.store("b.h5", "x", [1, 2], scale_factor=0.25)
        self.store("c.h5", "x", [1, 2], scale_factor=0.5, valid_max=1)
        self.store("d.h5", "x", [1, 2], scale_factor=0.5, valid_max=2)
        codes = [self.strew("diff", "a.h5", f"{other}.h5").returncode for other in "abcd"]
        self.assertEqual(codes, [0, 1, 1, 0])
        self.assertIn("stored with scale_factor = 0.5", self.strew("inspect", "a.h5").stdout)

    def test_what_cannot_be_decoded(self):
        self.store("a.h5", "list", [1], scale_factor=[0.5, 2])
        self.store("a.h5", "complex", [1j], scale_factor=0.5)
        self.assert_refused("a.h5:/list", "scale_factor is not one real number")
        self.assert_refused("a.h5:/complex", "cannot decode")
        self.assert_reads("a.h5:/complex", [1j], "decode = false")


class UnusualFloats(Sandbox):
    def test_each_is_read_as_a_type_that_holds_it(self):
        for size, exponent, mantissa, dtype, values in [
            (2, 6, 9, "f4", [1.5, 101376.0, 2.0**-28]),
            (2, 4, 11, "f4", [1 + 2.0**-11]),
            (3, 10, 13, "f8", [2.0**400, -(2.0**-400)]),
            (4, 9, 22, "f8", [2.0**200]),
            (4, 7, 24, "f8", [1 + 2.0**-24]),
            (8, 12, 51, "f8", [1.5]),
        ]:
            kind = h5py.h5t.IEEE_F64LE.copy()
            kind.set_fields(exponent + mantissa, mantissa, exponent, 0, mantissa)
            kind.set_precision(exponent + mantissa + 1)
            kind.set_size(size)
            kind.set_ebias(2 ** (exponent - 1) - 1)
            with self.file("a.h5", "w") as file:
                space = h5py.h5s.create_simple((len(values),))
                stored = h5py.h5d.create(file.id, b"x", kind, space)
                stored.write(space, space, np.array(values))
            self.assert_reads("a.h5:/x", np.array(values, dtype))
        with self.file("a.h5") as file:
            file["x"].id.write(space, space, np.uint64([0x7FF << 52]), kind)
        self.assert_refused("a.h5:/x", "more digits or range than float64")


class ParticleCodes(Sandbox):
    def snapshot(self, *counts):
        for number, count in enumerate(counts):
            with self.file(f"snap.{number}.h5", "w") as file:
                file.create_group("Header").attrs["NumPart_ThisFile"] = [abs(count), 1]
                if count > 0:
                    file["PartType0/x"] = np.full((count, 2), number, "f4")

    def test_a_part_may_lack_what_its_header_counts_none_of(self):
        parts = {"join": "snap.*.h5:/PartType0/x"}
        self.snapshot(0, 2, 0, 1)
        self.assert_reads(parts, np.float32([[1, 1], [1, 1], [3, 3]]))
        columns = [{"from": f"snap.{n}.h5:/PartType0/x", "slice": ":, 1"} for n in (0, 3)]
        self.assert_reads({"join": [*columns, [7]]}, np.float32([3, 7]))
        self.assert_refused("snap.0.h5:/PartType0/x", "has no /PartType0")
        self.assert_refused({"join": "snap.*.h5:/PartType0/y"}, "snap.1.h5.*has no /PartType0/y")
        self.snapshot(0, 2, -1, 1)
        self.assert_refused(parts, "snap.2.h5.*has no /PartType0")
        self.snapshot(0, 0, 0, 0)
        self.assert_reads(parts, np.empty(0))

    def test_a_constant_component_is_an_array(self):
        with self.file("a.h5") as file:
            file.create_group("e/charge").attrs.update(value=np.int16(-2), shape=[2, 3])
            file.create_group("e/none").attrs.update(value=1.5, shape=np.uint64(0))
            file["stored/charge"] = np.full((2, 3), -2, "i2")
            file["stored/none"] = np.empty(0)
        self.assert_refused("a.h5:/e/charge", "it is a group")
        with self.file("a.h5") as file:
            file.attrs["openPMD"] = "1.1.0"
        self.assert_reads("a.h5:/e/charge", np.int16([[-2, -2]]), "slice = '1:, ::2'")
        self.assertIn("2 equal", self.strew("diff", "a.h5:/e", "a.h5:/stored").stdout)
