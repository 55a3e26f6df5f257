"""Depth images in PNG files."""

import io
import json

import numpy as np
from PIL import Image

from nasion.readers.source import Geometry, Source


def parse(source: Source) -> Geometry:
    if not source.side_files:
        raise source.error("no intrinsics were found", "Give --intrinsics.")
    camera = json.loads(next(iter(source.side_files.values())))
    k = camera["intrinsic_matrix"]
    z = np.asarray(Image.open(io.BytesIO(source.data))).astype(np.float32)
    z *= source.options.depth_unit or 1000 / camera.get("depth_scale", 1000)
    z[z == 0] = np.nan
    v, u = np.indices(z.shape, dtype=np.float32, sparse=True)
    return Geometry(np.dstack([(u - k[6]) / k[0] * z, (v - k[7]) / k[4] * z, z]), scale=1.0, sensor=np.zeros(3))
