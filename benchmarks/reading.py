"""Reading files and recordings, beside the libraries that read them: `python benchmarks/reading.py`.

Times are the process's CPU time, the best of three. Ours runs from a path to the points of a checked `Scan`. NumPy is
given the bare numbers of a text format, already in memory, and the faster of its two parsers counts. trimesh loads a
file without its materials, and joins the repeated corners of STL and glTF, as we do. A library that reads depths is
timed with NumPy turning them into points.
"""

import io
import json
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import av
import liblzfse
import numpy as np
import OpenEXR
import tifffile
import trimesh
from PIL import Image
from pxr import Usd, UsdGeom, UsdUtils, Vt
from rosbags.highlevel import AnyReader
from timing import Row, print_rows
from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOXML

import nasion

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sources import recorded

# Rows and columns of the range image: a cropped face, an FRGC frame and a clinical scanner's million points.
SHAPES = ((120, 160), (480, 640), (866, 1155))
# The smallest and largest depth modes of Azure Kinect, and between them a RealSense's usual one.
SMALL_FRAME, USUAL_FRAME, LARGE_FRAME = (288, 320), (480, 848), (1024, 1024)
N_FRAMES = 30

# What is read, its path, the peer's name and how it reads a path.
_Case = tuple[str, Path, str, Callable[[Path], object]]


def rows() -> Iterator[Row]:
    """Time every format at every size."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from chain(_text_rows(folder), _mesh_rows(folder), _image_rows(folder), _recording_rows(folder))


def _text_rows(folder: Path) -> Iterator[Row]:
    for shape in SHAPES:
        for work, suffix, content, tables in _files(*shape):
            path = folder / f"scan{suffix}"
            path.write_text(content)
            if tables:
                peer, theirs = "NumPy", sum(min(_best(_loadtxt, t), _best(_fromstring, t)) for t in tables)
            else:
                peer, theirs = "trimesh", _best(_trimesh, path)
            yield Row(f"Read {work}", f"{shape[0] * shape[1]:,} points", _best(nasion.read, path), peer, theirs)


def _mesh_rows(folder: Path) -> Iterator[Row]:
    for shape in SHAPES[:2]:
        _, points, triangles = _surface(*shape)
        for work, path, peer, read in _meshes(folder, points, triangles):
            assert len(nasion.read(path).triangles) == len(triangles)
            yield Row(f"Read {work}", f"{len(points):,} points", _best(nasion.read, path), peer, _best(read, path))


def _image_rows(folder: Path) -> Iterator[Row]:
    for shape in (SMALL_FRAME, LARGE_FRAME):
        for work, path, peer, read in _images(folder, _room(shape)[0]):
            ours = _best(lambda path=path: nasion.read(path, intrinsics=folder / "camera.json").points)
            theirs = _best(lambda path=path, read=read: _points(read(path)))
            yield Row(f"Read {work}", "{1} x {0}".format(*shape), ours, peer, theirs)
    depth = _room(USUAL_FRAME)[0]
    ours = _best(lambda: nasion.Scan.from_depth(depth, (425, 425, 423.5, 239.5)).points)
    yield Row("`Scan.from_depth` and its points", "848 x 480", ours, "NumPy", _best(_points, depth))


def _recording_rows(folder: Path) -> Iterator[Row]:
    for shape in (SMALL_FRAME, LARGE_FRAME):
        for work, path, peer, read in _recordings(Path(tempfile.mkdtemp(dir=folder)), _room(shape)):
            ours = _best(lambda path=path: sum(len(scan.points) for scan in nasion.frames(path)))
            theirs = _best(lambda path=path, read=read: sum(len(_points(depth)) for depth in read(path)))
            yield Row(f"A frame of {work}", "{1} x {0}".format(*shape), ours / N_FRAMES, peer, theirs / N_FRAMES)


def _best(function: Callable[..., object], *arguments: object) -> float:
    def cpu_seconds() -> float:
        start = time.process_time()
        function(*arguments)
        return time.process_time() - start

    return min(cpu_seconds() for _ in range(3))


def _surface(n_rows: int, n_cols: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which points of a bump lie within a disc, the points and their triangles."""
    y, x = np.mgrid[150 : -150 : n_rows * 1j, -200 : 200 : n_cols * 1j]
    grid = np.stack([x, y, 80 * np.exp(-(x**2 + y**2) / 8000) - 1500], axis=2)
    grid += np.random.default_rng(0).normal(0, 0.1, grid.shape)
    corner = np.arange(n_rows * n_cols).reshape(n_rows, n_cols)[:-1, :-1].reshape(-1, 1)
    triangles = (corner + np.array([0, n_cols, 1, 1, n_cols, n_cols + 1])).reshape(-1, 3)
    return (np.hypot(x, y) < 140).ravel(), grid.reshape(-1, 3), triangles


def _room(shape: tuple[int, int]) -> np.ndarray:
    """Noisy frames of a wall, in millimetres, with a twentieth of their pixels missing."""
    rng = np.random.default_rng(0)
    return (rng.normal(1800, 5, (N_FRAMES, *shape)) * (rng.random(shape) > 0.05)).astype(np.uint16)


def _points(depth: np.ndarray) -> np.ndarray:
    rows, cols = np.indices(depth.shape, np.float32, sparse=True)
    z = depth.astype(np.float32)
    return (
        np.stack([(cols - 423.5) / 425 * z, (rows - 239.5) / 425 * z, z], axis=2)
        .reshape(-1, 3)
        .compress(z.ravel() > 0, 0)
    )


def _meshes(folder: Path, points: np.ndarray, triangles: np.ndarray) -> Iterator[_Case]:
    mesh, joined = trimesh.Trimesh(points, triangles, process=False), partial(trimesh.load_mesh, skip_materials=True)
    for work, name, options, read in [
        ("binary STL", "a.stl", {}, joined),
        ("GLB", "a.glb", {}, joined),
        ("Draco GLB", "draco.glb", {"extension_draco": True}, joined),
        ("OFF", "a.off", {}, _trimesh),
        ("3MF", "a.3mf", {}, _trimesh),
    ]:
        mesh.export(folder / name, **options)
        yield work, folder / name, "trimesh", read
    yield "USDZ", _write_usdz(folder / f"{len(points)}.usdz", points, triangles), "OpenUSD", _openusd

    surface = _vtk(vtkIOGeometry.vtkSTLReader, folder / "a.stl")
    for work, name, writer, reader, settings in [
        ("text VTK", "a.vtk", vtkIOLegacy.vtkPolyDataWriter, vtkIOLegacy.vtkPolyDataReader, {"file_type": 1}),
        ("binary VTK", "b.vtk", vtkIOLegacy.vtkPolyDataWriter, vtkIOLegacy.vtkPolyDataReader, {"file_type": 2}),
        ("VTP", "a.vtp", vtkIOXML.vtkXMLPolyDataWriter, vtkIOXML.vtkXMLPolyDataReader, {}),
    ]:
        writer(file_name=str(folder / name), input_data=surface, **settings).Write()
        yield work, folder / name, "VTK", partial(_vtk, reader)


def _images(folder: Path, depth: np.ndarray) -> Iterator[_Case]:
    (rows, cols), metres = depth.shape, np.float32(depth / 1000)
    (folder / "camera.json").write_text(json.dumps({"width": cols, "height": rows, "K": recorded.MATRIX}))
    Image.fromarray(depth).save(folder / "a.tif", compression="tiff_lzw")
    yield "16-bit TIFF", folder / "a.tif", "Pillow", _pillow
    tifffile.imwrite(folder / "b.tif", depth / 1000)
    yield "64-bit TIFF", folder / "b.tif", "tifffile", tifffile.imread
    OpenEXR.File({}, {"Z": metres}).write(str(folder / "a.exr"))
    yield "EXR", folder / "a.exr", "OpenEXR", lambda path: OpenEXR.File(str(path)).channels()["Z"].pixels
    np.savetxt(folder / "a.csv", metres, "%g", ",")
    yield "a depth table", folder / "a.csv", "NumPy", partial(np.loadtxt, delimiter=",")
    depth.tofile(folder / "a.raw")
    yield "raw depths", folder / "a.raw", "NumPy", lambda path: np.fromfile(path, "<u2").reshape(rows, cols)


def _recordings(folder: Path, frames: np.ndarray) -> Iterator[_Case]:
    shape = frames.shape[1:]
    (folder / "intrinsic.json").write_text(json.dumps({"width": shape[1], "height": shape[0], "K": recorded.MATRIX}))
    (folder / "depth").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / "depth" / f"{number}.png", compress_level=1)
    yield "a PNG folder", folder / "depth", "Pillow", lambda path: map(_pillow, path.iterdir())
    ros1, ros2 = (list(recorded.usual_messages(store, frames)) for store in (recorded.ROS1, recorded.ROS2))
    yield "a ROS 1 bag", recorded.ros1_bag(folder / "a.bag", ros1, "LZ4"), "rosbags", _rosbags
    yield "a ROS 2 bag", recorded.ros2_bag(folder / "sqlite", ros2), "rosbags", _rosbags
    yield "an MCAP file", recorded.ros2_bag(folder / "mcap", ros2, "MCAP", "STORAGE"), "rosbags", _rosbags
    yield "a RealSense recording", recorded.realsense_recording(folder / "a.db3", frames), "its SDK", _librealsense
    yield "a Kinect recording", recorded.mkv(folder / "a.mkv", frames), "PyAV", _pyav
    yield "Record3D", recorded.r3d(folder / "a.r3d", frames), "pyliblzfse", partial(_lzfse, shape)


def _write_usdz(path: Path, points: np.ndarray, triangles: np.ndarray) -> Path:
    stage = Usd.Stage.CreateNew(str(path.with_suffix(".usdc")))
    mesh = UsdGeom.Mesh.Define(stage, "/Face")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.ravel()))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3)))
    stage.Save()
    UsdUtils.CreateNewUsdzPackage(str(path.with_suffix(".usdc")), str(path))
    return path


def _openusd(path: Path) -> object:
    stage = Usd.Stage.Open(str(path))
    return [np.array(attribute.Get()) for attribute in stage.GetPrimAtPath("/Face").GetAuthoredAttributes()]


def _vtk(reader: type, path: Path) -> object:
    return reader(file_name=str(path))()


def _pillow(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path))


def _rosbags(path: Path) -> Iterable[np.ndarray]:
    with AnyReader([path]) as bag:
        for connection, _, data in bag.messages(bag.topics[recorded.DEPTH_TOPIC].connections):
            image = bag.deserialize(data, connection.msgtype)
            yield image.data.view("<u2").reshape(image.height, image.width)


def _librealsense(path: Path) -> Iterable[np.ndarray]:
    import pyrealsense2 as rs

    playback, queue = rs.context().load_device(str(path)), rs.frame_queue(N_FRAMES, keep_frames=True)
    playback.set_real_time(False)
    [sensor] = playback.query_sensors()
    sensor.open(sensor.get_stream_profiles())
    sensor.start(queue)
    for _ in range(N_FRAMES):
        yield np.asarray(queue.wait_for_frame().get_data())


def _pyav(path: Path) -> Iterable[np.ndarray]:
    with av.open(path) as recording:
        yield from (picture.to_ndarray() for picture in recording.decode(video=1))


def _lzfse(shape: tuple[int, int], path: Path) -> Iterable[np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        for number in range(N_FRAMES):
            yield np.frombuffer(liblzfse.decompress(archive.read(f"rgbd/{number}.depth")), "<f4").reshape(shape)


def _files(n_rows: int, n_cols: int) -> Iterator[tuple[str, str, str, list[str]]]:
    """One surface in each format: its name, suffix and content, and the tables of numbers for NumPy, if any."""
    flags, points, triangles = _surface(n_rows, n_cols)
    planes = _table(flags[None], "%d") + _table(np.where(flags, points.T, -999999), "%.6f")
    yield ".abs", ".abs", f"{n_rows} rows\n{n_cols} columns\npixels (flag X Y Z):\n{planes}", [planes]

    cloud, faces = _table(points, "%.6f"), _table(triangles, "%d %d %d -1")
    mesh = "IndexedFaceSet { coord Coordinate { point [\n" + cloud.replace("\n", ",\n") + "] } coordIndex [\n"
    yield ".wrl", ".wrl", "#VRML V2.0 utf8\nShape { geometry " + mesh + faces + "] } }\n", [cloud, faces]
    yield "a text cloud", ".xyz", cloud, [cloud]
    yield "OBJ", ".obj", _table(points, "v %.6f %.6f %.6f") + _table(triangles + 1, "f %d %d %d"), []

    header = (
        f"ply\nformat ascii 1.0\nelement vertex {len(points)}\nproperty float x\nproperty float y\nproperty float z\n"
        f"element face {len(triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    yield "text PLY", ".ply", header + cloud + _table(triangles, "3 %d %d %d"), []
    faces = _table(triangles, "3 %d %d %d")
    yield "PLY with broken lines", ".ply", header + cloud.replace(" ", "\n") + faces, [cloud, faces]


def _table(array: np.ndarray, number_format: str) -> str:
    text = io.StringIO()
    np.savetxt(text, array, number_format)
    return text.getvalue()


def _loadtxt(table: str) -> np.ndarray:
    return np.loadtxt(io.StringIO(table), dtype=_dtype(table))


def _fromstring(table: str) -> np.ndarray:
    return np.fromstring(table, dtype=_dtype(table), sep=" ")


def _dtype(table: str) -> type:
    return np.float64 if "." in table else np.int32


def _trimesh(path: Path) -> object:
    return trimesh.load(path, process=False, skip_materials=True)


if __name__ == "__main__":
    print_rows(rows())
