"""Small files typed from each format's description, with no writer of ours involved."""

import base64
import io
import json
import struct
import zipfile
import zlib

import DracoPy
import lzf
import numpy as np
import OpenEXR
from PIL import Image

from nasion.readers import ReadOptions, read_bytes

SQUARE = [[0, 0, 5], [100, 0, 4], [100, 100, 3], [0, 100, 2.5]]
FAN = [[0, 1, 2], [0, 2, 3]]
CAMERA = {"width": 16, "height": 14, "intrinsic_matrix": [20, 0, 0, 0, 25, 0, 7.5, 6, 1]}
DEPTH = np.full((14, 16), 500, np.uint16)
DEPTH[0, 0] = 0

OBJ = b"v 0 0 5\nv 100 0 4\nv 100 100 3\nv 0 100 2.5\nf 1 2 3 4\n"
XYZ = b"0 0 5\n100 0 4\n100 100 3\n0 100 2.5\n"
PLY = (
    b"""ply
format ascii 1.0
element vertex 4
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
end_header
%s4 0 1 2 3
"""
    % XYZ
)
STL = b"""solid square
facet normal 0 0 1
outer loop
vertex 0 0 5
vertex 100 0 4
vertex 100 100 3
endloop
endfacet
facet normal 0 0 1
outer loop
vertex -0.0 0 5
vertex 1e2 100 3
vertex 0 100 2.5
endloop
endfacet
endsolid square
"""
FACE_SET = b"""IndexedFaceSet {
  coord Coordinate { point [ 0 0 5, 100 0 4, 100 100 3, 0 100 2.5 ] }
  coordIndex [ 0, 1, 2, 3, -1 ] }"""
VRML = b"#VRML V2.0 utf8\nShape { geometry %s }\n" % FACE_SET
ABS = b"""2 rows
3 columns
pixels (flag X Y Z):
0 1 1 0 1 1
-999999.000000 1.000000 1.600000 -999999.000000 1.000000 1.600000
-999999.000000 8.600000 8.600000 -999999.000000 8.000000 8.000000
-999999.000000 -1500.200000 -1500.100000 -999999.000000 -1499.900000 -1499.800000
"""
# Two rows and three columns, with -1e9 for the background and a picture called a.png.
BNT = bytes.fromhex("0200 0300 0000000065cdcdc1 0500 612e706e67 1e000000") + struct.pack(
    "<30d", *[0, 1, 2, 0, 1, 2], *[0, 0, 0, 1, 1, -1e9], *[-1e9, 5, 6, 7, 8, 9], *[0.5] * 12
)


def load(content, name, camera=CAMERA, **options):
    return read_bytes(content, name, ReadOptions(**options), intrinsics=json.dumps(camera).encode())


def binary_ply(order="<", polygons=((0, 1, 2, 3),)):
    header = f"""ply
format binary_{"little" if order == "<" else "big"}_endian 1.0
element vertex 4
property uchar quality
property double x
property float32 y
property float z
element face {len(polygons)}
property short flags
property list uint8 uint vertex_index
property list uchar float texcoord
end_header
"""
    points = b"".join(struct.pack(f"{order}Bdff", 10, *point) for point in SQUARE)
    faces = b"".join(struct.pack(f"{order}hB{len(p)}IB2f", 7, len(p), *p, 2, 0.5, 0.5) for p in polygons)
    return header.encode() + points + faces


def binary_stl():
    facets = (struct.pack("<12fH", 0, 0, 1, *np.array(SQUARE)[corners].ravel(), 0) for corners in FAN)
    return b"solid, says this binary file".ljust(80) + struct.pack("<I", 2) + b"".join(facets)


def pcd(encoding, viewpoint="0 0 0"):
    header = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS _ x y z\nSIZE 1 4 4 8\nTYPE U F F F\nCOUNT 2 1 1 1\nWIDTH 2\nHEIGHT 2\n"
        f"VIEWPOINT {viewpoint} 1 0 0 0\nPOINTS 4\nDATA {encoding}\n"
    ).encode()
    points = [[np.nan] * 3, *SQUARE[1:]]
    if encoding == "ascii":
        return header + "".join("9 9 {} {} {}\n".format(*point) for point in points).encode()
    if encoding == "binary":
        return header + b"".join(struct.pack("<2B2fd", 9, 9, *point) for point in points)
    fields = struct.pack("<8B8f4d", *[9] * 8, *np.transpose(points).ravel())
    packed = lzf.compress(fields, 200)
    return header + struct.pack("<II", len(packed), len(fields)) + packed + b"spare"


GLTF_BUFFER = struct.pack("<16f4H", *np.c_[SQUARE, [9] * 4].ravel(), 0, 1, 2, 3)


def gltf(uri=None, mode=6, **changes):
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(GLTF_BUFFER).decode()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "mode": mode}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5123, "count": 4, "type": "SCALAR"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": 64, "byteStride": 16},
            {"buffer": 0, "byteOffset": 64, "byteLength": 8},
        ],
        "buffers": [{"uri": uri, "byteLength": 72}],
    }
    return json.dumps(document | changes).encode()


def glb():
    text = gltf(buffers=[{"byteLength": 72}])
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", 72, b"BIN") + GLTF_BUFFER
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


OFF = b"OFF\n# a square\n4 1 0\n%s4 0 1 2 3\n" % XYZ
VTK = b"# vtk DataFile Version 3.0\nPOINTS 9 of a square\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n%s" % XYZ
VTK += b"POLYGONS 1 5\n4 0 1 2 3\n"


def binary_vtk():
    """Version 5.1, which lists the cells' offsets and corners apart."""
    return b"".join(
        [
            b"# vtk DataFile Version 5.1\nsquare\nBINARY\nDATASET POLYDATA\nPOINTS 4 double\n",
            struct.pack(">12d", *np.ravel(SQUARE)),
            b"\nMETADATA\nINFORMATION 0\n\nPOLYGONS 2 4\nOFFSETS vtktypeint64\n" + struct.pack(">2q", 0, 4),
            b"\nCONNECTIVITY vtktypeint64\n" + struct.pack(">4q", 0, 1, 2, 3) + b"\n",
        ]
    )


def vtp(form="ascii", packed=False):
    """`form` is ascii, binary, or raw or base64 for appended data."""
    arrays = [("Float32", "p", np.float32(SQUARE)), ("Int64", "connectivity", np.arange(4))]
    arrays.append(("Int32", "offsets", np.int32([4])))
    tags, appended = [], b""
    for kind, name, values in arrays:
        data = zlib.compress(values.tobytes()) if packed else values.tobytes()
        header = struct.pack("<4I", 1, 32768, values.nbytes, len(data)) if packed else struct.pack("<I", len(data))
        stored = header + data if form == "raw" else base64.b64encode(header) + base64.b64encode(data)
        tag = f'<DataArray type="{kind}" Name="{name}" '
        if form in ("raw", "base64"):
            tags.append(f'{tag}format="appended" offset="{len(appended)}"/>')
            appended += stored
        else:
            text = " ".join(map(str, values.ravel())) if form == "ascii" else stored.decode()
            tags.append(f'{tag}format="{form}">\n{text}\n</DataArray>')
    compressor = 'compressor="vtkZLibDataCompressor"' * packed
    markup = f"""<?xml version="1.0"?><VTKFile type="PolyData" byte_order="LittleEndian" {compressor}>
    <PolyData><Piece NumberOfPoints="4" NumberOfPolys="1" NumberOfStrips="0">
    <Points>{tags[0]}</Points><Polys>{tags[1]}{tags[2]}</Polys></Piece></PolyData>"""
    ending = b'<AppendedData encoding="%s">\n _%s\n</AppendedData>' % (form.encode(), appended) if appended else b""
    return markup.encode() + ending + b"</VTKFile>"


def zipped(files, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()


def three_mf(unit="millimeter", objects="", build='<item objectid="1"/>'):
    vertices = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*point) for point in SQUARE)
    triangles = "".join('<triangle v1="{}" v2="{}" v3="{}"/>'.format(*corners) for corners in FAN)
    model = f"""<model unit="{unit}" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02"><resources>
    <object id="1" type="model"><mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh></object>
    {objects}</resources><build>{build}</build></model>"""
    return zipped({"3D/3dmodel.model": model})


USD_MESH = """def Mesh "Face" {
    point3f[] points = [(0, 0, 5), (100, 0, 4), (100, 100, 3), (0, 100, 2.5)]
    int[] faceVertexCounts = [4]
    int[] faceVertexIndices = [0, 1, 2, 3]
}"""


def usdz(scene=USD_MESH, metres=1, **layers):
    named = {"scene": scene} | layers
    return zipped({f"{name}.usda": f"#usda 1.0\n(metersPerUnit = {metres})\n{text}\n" for name, text in named.items()})


def draco_gltf():
    packed = DracoPy.encode(np.float32(SQUARE), np.uint32(FAN), quantization_bits=24, preserve_order=True)
    extension = {"KHR_draco_mesh_compression": {"bufferView": 0, "attributes": {"POSITION": 0}}}
    return gltf(
        extensionsRequired=list(extension),
        meshes=[{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "extensions": extension}]}],
        accessors=[{"componentType": 5126, "count": 4, "type": "VEC3"}, {"componentType": 5123, "count": 6}],
        bufferViews=[{"buffer": 0, "byteLength": len(packed)}],
        buffers=[{"uri": "data:application/octet-stream;base64," + base64.b64encode(packed).decode()}],
    )


def exr(**channels):
    file = io.BytesIO()
    OpenEXR.File({}, channels).write(file)
    return file.getvalue()


def tiff(image, **options):
    return png(image, "TIFF", **options)


def png(image, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(image).save(file, kind, **options)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


MESHES = {
    "a.obj": OBJ,
    "text.ply": PLY,
    "little.ply": binary_ply("<"),
    "big.PLY": binary_ply(">"),
    "text.stl": STL,
    "binary.stl": binary_stl(),
    "a.wrl": VRML,
    "a.gltf": gltf(),
    "a.glb": glb(),
    "draco.gltf": draco_gltf(),
    "a.off": OFF,
    "text.vtk": VTK,
    "binary.vtk": binary_vtk(),
    "text.vtp": vtp(),
    "base64.vtp": vtp("binary", packed=True),
    "raw.vtp": vtp("raw", packed=True),
    "appended.vtp": vtp("base64"),
    "a.3mf": three_mf(),
    "a.usdz": usdz(),
}
EVERY_FORMAT = MESHES | {
    "a.xyz": XYZ,
    "a.abs": ABS,
    "a.bnt": BNT,
    "text.pcd": pcd("ascii"),
    "binary.pcd": pcd("binary"),
    "compressed.pcd": pcd("binary_compressed"),
    "a.png": png(DEPTH),
    "a.tif": tiff(DEPTH),
    "a.exr": exr(Z=np.float32(DEPTH)),
    "a.raw": DEPTH.astype("<u2").tobytes(),
    "a.npy": npy(np.array(SQUARE)),
}
