"""Uploaded files: keeping them off the disk, and telling what each is for."""

from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing
from http import HTTPStatus
from typing import Any, Literal

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from nasion import readers
from nasion.readers.intrinsics import holds_intrinsics

Role = Literal["scan", "intrinsics", "buffer", "other"]

_PICTURES = (".png", ".tif", ".tiff", ".exr")
# Formats that come with pictures of their own, of which some have 16 bits as depth images do.
_TEXTURED = (".obj", ".ply", ".gltf", ".glb", ".wrl", ".vrml")
_SETTINGS = (".json", ".yaml", ".yml", ".xml")


class InMemoryRoute(APIRoute):
    """A route whose uploads are never spooled to a temporary file, where a face might outlive its erasure."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_in_memory(request: Request) -> Response:
            return await handle(_InMemoryRequest(request.scope, request.receive))

        return handle_in_memory


class _InMemoryParser(MultiPartParser):
    spool_max_size = 0  # No limit: the guard keeps its own.


class _InMemoryRequest(Request):
    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        if "multipart/form-data" not in self.headers.get("content-type", "").lower():
            return await super().form(**limits)
        try:
            async with aclosing(self.stream()) as stream:
                return await _InMemoryParser(self.headers, stream, **limits).parse()
        except MultiPartException as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, error.message) from None


def roles(files: Sequence[tuple[str, bytes]]) -> list[Role]:
    """What each (name, content) is for, among files that were chosen together. At most one is the intrinsics.

    A file that is alone, or that stands where intrinsics would, gets its role even if it is unfit, so that reading it
    says what is wrong.
    """
    names = [name.lower() for name, _ in files]
    found = [_role(name, content) for name, content in files]
    is_mesh = any(name.endswith(_TEXTURED) for name in names)
    if is_mesh:
        found = ["other" if name.endswith(_PICTURES) else role for name, role in zip(names, found, strict=True)]
    cameras = [place for place, role in enumerate(found) if role == "intrinsics"]
    if not cameras and not is_mesh:
        cameras = [place for place, name in enumerate(names) if name.endswith(_SETTINGS)]
    # Recorders save a file for each stream.
    camera = max(cameras, key=lambda place: "depth" in names[place], default=None)
    for place in cameras:
        found[place] = "intrinsics" if place == camera else "other"
    if "scan" not in found:
        for place, name in enumerate(names):
            if found[place] == "other" and name.endswith(readers.SUFFIXES) and place not in cameras:
                found[place] = "scan"
                break
    return ["scan"] if found == ["other"] else found


def _role(name: str, content: bytes) -> Role:
    if readers.bytes_are_scan(content, name):
        return "scan"
    if name.lower().endswith(".bin"):
        return "buffer"
    return "intrinsics" if not name.lower().endswith(_PICTURES) and holds_intrinsics(content) else "other"
