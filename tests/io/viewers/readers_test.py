"""Other readers open Lacuna's files: `readers_test.py PROGRAM`, where the program is built from write_samples.cpp.

meshio reads the meshes. It has no reader of image data, so that is decoded here. Where VTK is installed, it reads too.
"""

import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import meshio
import numpy as np
from numpy.testing import assert_array_equal

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
subprocess.run([sys.argv.pop(1), FOLDER], check=True)

CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
CELLS = {
    "line": [[0, 6], [1, 2]],
    "triangle": [[0, 1, 2], [0, 2, 3]],
    "quad": [[0, 1, 2, 3], [4, 5, 6, 7]],
    "tetra": [[0, 1, 3, 4], [1, 2, 3, 6]],
    "hexahedron": [list(range(8))],
}
PARTICLE_VALUES = {
    '<"\N{GREEK SMALL LETTER RHO}"> & more': [0.1, np.nan],
    "velocity": [[1, 2, 0], [3, 4, 0]],
    "stress": [range(1, 10), range(-1, -10, -1)],
    "is fixed": [1, 0],
    "id": [-1, 2**63 - 1],
    "phase": [-3, 3],
    "colors": [[255, 0, 1], [2, 3, 4]],
}
DENSITY = np.arange(18 * 3 * 2).reshape(18, 3, 2)


def read_image_data(path: Path) -> tuple[dict[str, str], dict[str, Any]]:
    """The attributes of the grid, and its arrays in the order of the file."""
    xml, rest = path.read_bytes().split(b'<AppendedData encoding="raw">', 1)
    data = rest.split(b"_", 1)[1]
    grid = ElementTree.fromstring(xml + b"</VTKFile>")[0]
    arrays = {}
    for owner in grid[0]:
        for array in owner:
            start = int(array.attrib["offset"]) + 8
            size = int.from_bytes(data[start - 8 : start], "little")
            numbers = np.frombuffer(data[start : start + size], array.attrib["type"].lower())
            arrays[f"{owner.tag} {array.attrib['Name']}"] = numbers
    return grid.attrib, arrays


class Meshio(unittest.TestCase):
    def test_each_shape_of_cell(self) -> None:
        for shape, corners in CELLS.items():
            mesh = meshio.read(FOLDER / f"{shape}.vtu")
            assert_array_equal(mesh.points, CUBE)
            assert_array_equal(mesh.cells_dict[shape], corners)
            assert_array_equal(mesh.cell_data["number"][0], np.arange(len(corners)) + 0.5)

    def test_particles_with_each_type_of_value(self) -> None:
        mesh = meshio.read(FOLDER / "particles.vtu")
        assert_array_equal(mesh.points, [[1, 2, 0], [3, 4, 0]])
        assert_array_equal(mesh.cells_dict["vertex"], [[0], [1]])
        for name, values in PARTICLE_VALUES.items():
            assert_array_equal(mesh.point_data[name], values)

    def test_arrays_of_one_size_are_told_apart(self) -> None:
        mesh = meshio.read(FOLDER / "alike.vtu")
        for k in range(9):
            assert_array_equal(mesh.point_data[str(k)], np.arange(4) + 10 * k)

    def test_ply(self) -> None:
        mesh = meshio.read(FOLDER / "surface.ply")
        assert_array_equal(mesh.points, CUBE)
        assert_array_equal(mesh.cells_dict["triangle"], [[0, 1, 2], [4, 6, 7]])
        assert_array_equal(mesh.point_data["heat"], range(8))
        assert_array_equal(mesh.point_data["ny"], CUBE[:, 1])
        assert_array_equal(mesh.point_data["shift_z"], CUBE[:, 2])
        assert_array_equal(mesh.point_data["red"].view(np.uint8), 255 * CUBE[:, 0])


class ByHand(unittest.TestCase):
    def test_values_on_the_faces_of_a_ply_file(self) -> None:
        header, data = (FOLDER / "faces.ply").read_bytes().split(b"end_header\n", 1)
        channels = [f"uchar {channel}" for channel in ("red", "green", "blue", "alpha")]
        properties = ["list uchar int vertex_indices", *channels, "int part"]
        self.assertTrue(header.decode().endswith("element face 2\n" + "".join(f"property {p}\n" for p in properties)))
        record = np.dtype([("count", "u1"), ("corners", "<i4", 3), ("color", "u1", 4), ("part", "<i4")])
        faces = np.frombuffer(data[-2 * record.itemsize :], record)
        assert_array_equal(faces["corners"], [[0, 1, 2], [4, 6, 7]])
        assert_array_equal(faces["color"], [[1, 2, 3, 4], [5, 6, 7, 255]])
        assert_array_equal(faces["part"], [-7, 7])

    def test_x_runs_fastest_in_a_grid(self) -> None:
        grid, arrays = read_image_data(FOLDER / "grid.vti")
        self.assertEqual(grid, {"WholeExtent": "0 18 0 3 0 2", "Origin": "-1 0.1 2", "Spacing": "0.5 1 2"})
        assert_array_equal(arrays["CellData density"], DENSITY.ravel(order="F"))
        assert_array_equal(arrays["PointData shift"].reshape(3, 4, 19, 3)[1, 2, 17], [1, 2, 3])

    def test_a_series_lists_its_frames(self) -> None:
        frames = list(ElementTree.parse(FOLDER / "waves & more.pvd").iter("DataSet"))
        self.assertEqual([float(frame.attrib["timestep"]) for frame in frames], [0, 0.1, 0.2])
        for number, frame in enumerate(frames):
            grid, arrays = read_image_data(FOLDER / frame.attrib["file"])
            self.assertEqual((grid["WholeExtent"], grid["Spacing"]), ("0 1 0 2 0 0", "0.5 0.25 1"))
            assert_array_equal(arrays["PointData wave"], np.array([0, 3, 1, 4, 2, 5]) + 10 * number)


def read_with_vtk(name: str) -> Any:
    from vtkmodules import vtkIOPLY, vtkIOXML

    reader = vtkIOPLY.vtkPLYReader() if name.endswith(".ply") else vtkIOXML.vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(FOLDER / name))
    reader.Update()
    return reader.GetOutput()


@unittest.skipUnless(find_spec("vtkmodules"), "VTK is not installed")
class Vtk(unittest.TestCase):
    def test_cells_have_their_sizes(self) -> None:
        from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

        first_cells = {"line": 3**0.5, "triangle": 0.5, "quad": 1, "tetra": 1 / 6, "hexahedron": 1}
        for shape, expected in first_cells.items():
            sizes = vtkCellSizeFilter()
            sizes.SetInputData(read_with_vtk(f"{shape}.vtu"))
            sizes.Update()
            values = sizes.GetOutput().GetCellData()
            self.assertAlmostEqual(sum(values.GetArray(n).GetValue(0) for n in ("Length", "Area", "Volume")), expected)

    def test_particles(self) -> None:
        from vtkmodules.util.numpy_support import vtk_to_numpy

        values = read_with_vtk("particles.vtu").GetPointData()
        for name, expected in PARTICLE_VALUES.items():
            assert_array_equal(vtk_to_numpy(values.GetArray(name)), expected)
        self.assertEqual(values.GetVectors().GetName(), "velocity")
        self.assertEqual(read_with_vtk("empty.vtu").GetNumberOfPoints(), 0)

    def test_grids(self) -> None:
        grid = read_with_vtk("grid.vti")
        for index, density in np.ndenumerate(DENSITY):
            self.assertEqual(grid.GetCellData().GetScalars().GetValue(grid.ComputeCellId(index)), density)
        point = grid.FindPoint(-1 + 17 * 0.5, 0.1 + 2, 2 + 1 * 2)
        self.assertEqual(grid.GetPointData().GetVectors().GetTuple(point), (1, 2, 3))
        frame = read_with_vtk("waves & more_00002.vti")
        self.assertEqual(frame.GetPointData().GetScalars().GetValue(frame.FindPoint(0.5, 0.25, 0)), 24)

    def test_ply(self) -> None:
        mesh = read_with_vtk("faces.ply")
        self.assertEqual(mesh.GetPointData().GetScalars().GetTuple(2), (255, 255, 0))
        self.assertEqual(mesh.GetPointData().GetNormals().GetTuple(5), (1, 0, 1))
        self.assertEqual(mesh.GetCellData().GetScalars().GetTuple(1), (5, 6, 7, 255))


if __name__ == "__main__":
    with SCRATCH:
        unittest.main()
