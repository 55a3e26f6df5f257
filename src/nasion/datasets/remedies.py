"""What to do about a scan of a dataset, by its error's code.

The errors' own remedies name the options for a single scan. A dataset's commands lack `--nose`, and their other
options apply to every scan, so the remedy for one scan is a cell in its row of a manifest.
"""

_ROW = "in its row of a manifest"

REMEDIES = {
    "no-face": "Scan a whole, bare face from the front. "
    f"If there is one, give the scan's `units`, or roughly its `nose` as X,Y,Z, {_ROW}.",
    "scale": f"Give its `units` or `scale`, or a depth image's `depth_unit` and `intrinsics`, {_ROW}, or as options "
    "for all the scans. Measure them: a face scaled by guesswork may not match its owner.",
    "intrinsics": f"Give the camera's `intrinsics` as a file or as fx,fy,cx,cy {_ROW}, or --intrinsics for all scans.",
    "wrong-intrinsics": f"Give the depth stream's `intrinsics`, for this image size and crop, {_ROW}.",
    "not-depth": "Use the camera's 16-bit PNG or .raw file. "
    f"For a grey range image, give `intrinsics` as ortho:PIXEL_MM {_ROW}, or --intrinsics for all scans.",
}
