"""VRML 1 and 2: every face set and point set, placed by its transforms. Textures are never opened."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.geometry.rigid import motion, move, rotation_about
from nasion.readers.gzipped import unpacked
from nasion.readers.mesh import MAX_NESTING, MAX_NODES, NO_POINTS, Part, assemble, triangulate
from nasion.readers.source import Geometry, Source, bytes_left, check_limit, cut_short, damaged
from nasion.readers.text import Syntax, numbers_in

_MAX_TOKENS = 10 * MAX_NODES
_GAP = rb"(?:[\s,]++|#[^\r\n]*+)*+"
_TOKEN = re.compile(
    _GAP + rb"(?:(?P<list>\[)(?=" + _GAP + rb"[-+.\d])|(?P<number>[-+.\d][^\s,#\[\]{}]*+)"
    rb'|(?P<word>[^\s,#\[\]{}"]++)|(?P<mark>[\[\]{}])|(?P<string>"(?:[^"\\]++|\\.?)*+"?))',
    re.DOTALL,
)
_LIST_WITH_COMMENTS = re.compile(rb"(?:[^\]#]++|#[^\r\n]*+)*+")
_SYNTAX = Syntax(spaces=",")
_COORDINATES = ("Coordinate", "Coordinate3")
# Other long lists, such as normals and colours, are stepped over unread.
_LISTS = {(kind, "point"): np.float32 for kind in _COORDINATES} | {("IndexedFaceSet", "coordIndex"): np.int32}


@dataclass(eq=False)
class _Node:
    """A node's numbers by field, and the nodes inside it whichever field holds them."""

    kind: str
    fields: dict[str, Any] = field(default_factory=dict)
    children: list["_Node"] = field(default_factory=list)

    def numbers(self, name: str, *default: float) -> np.ndarray:
        return np.array(self.fields.get(name, default), float)

    @cached_property
    def points(self) -> np.ndarray:
        return np.asarray(self.fields.get("point", ()), np.float32).reshape(-1, 3)

    @cached_property
    def triangles(self) -> np.ndarray:
        corners = np.asarray(self.fields.pop("coordIndex", ()), np.int32)
        # -1 closes a polygon, and may be left out after the last.
        ends = np.append(np.flatnonzero(corners == -1), len(corners)).astype(np.int32)
        starts = np.insert(ends[:-1] + 1, 0, 0)
        return triangulate(corners, starts, ends - starts)


@dataclass
class _State:
    """What a node inherits and may change for those that follow, up to the end of the enclosing separator."""

    separators: tuple[str, ...]
    to_scene: np.ndarray
    points: np.ndarray


def parse(source: Source) -> Geometry:
    text = b"".join(unpacked(source.file, bytes_left(source.file)))  # A plain file is one block, and is not copied.
    version = re.search(rb"#VRML +V(\d)", text[:256], re.IGNORECASE)
    if version is None:
        raise damaged("the file does not begin with #VRML and a version")
    separators = ("Separator", "TransformSeparator") if version[1] == b"1" else ("Transform", "Shape")
    scene = _scene(text)
    del text
    parts = []
    for n_visited, part in enumerate(_visit(scene, _State(separators, np.eye(4), NO_POINTS), 0)):
        check_limit(n_visited, MAX_NODES, "nodes")
        if part is not None:
            parts.append(part)
    if len(parts) == 1:  # As in every face database. There is nothing to weld.
        return Geometry(move(parts[0].points, parts[0].part_to_scene), parts[0].triangles)
    return assemble(parts)


def _scene(text: bytes) -> _Node:
    """The tree of nodes. Both versions write a node as a word and braces, and that is all that is relied on."""
    open_nodes = [_Node("")]
    named: dict[str, _Node] = {}
    words = ["", "", ""]
    for kind, token in _tokens(text):
        node = open_nodes[-1]
        if kind == "word":
            words = [*words[1:], text[token].decode("latin-1")]
            if words[1] == "USE":
                node.children.append(named[words[2]])
        elif kind == "number":
            node.fields[words[2]] = [*node.fields.get(words[2], [])[:16], text[token]]  # A matrix is the longest.
        elif kind == "list" and (dtype := _LISTS.get((node.kind, words[2]))):
            node.fields[words[2]] = numbers_in(text, token, dtype, _SYNTAX)
        elif kind == "mark" and text[token] == b"{":
            open_nodes.append(_Node(words[2]))
            check_limit(len(open_nodes), MAX_NESTING, "levels of nodes")
            if words[0] == "DEF":
                named[words[1]] = open_nodes[-1]
            if words[2]:  # Braces after a bracket are the body of a PROTO, which draws nothing itself.
                node.children.append(open_nodes[-1])
        elif kind == "mark" and text[token] == b"}":
            if len(open_nodes) == 1:
                raise damaged("a closing brace has no opening one")
            open_nodes.pop()
        if kind == "mark":
            words = ["", "", ""]
    if len(open_nodes) > 1:
        raise cut_short()
    return open_nodes[0]


def _tokens(text: bytes) -> Iterator[tuple[str | None, slice]]:
    """Each token's kind and place. A list of numbers, however long, is one token."""
    at = n_tokens = 0
    while match := _TOKEN.match(text, at):
        n_tokens += 1
        check_limit(n_tokens, _MAX_TOKENS, "words")
        start, at = match.span(match.lastindex or 0)
        if match.lastgroup != "list":
            yield match.lastgroup, slice(start, at)
            continue
        end = text.find(b"]", at)
        if text.find(b"#", at, end) >= 0 and (numbers := _LIST_WITH_COMMENTS.match(text, at)):
            end = numbers.end()
        if not 0 <= end < len(text):
            raise cut_short()
        yield "list", slice(at, end)
        at = end + 1


def _visit(node: _Node, state: _State, depth: int) -> Iterator[Part | None]:
    """Yield once for every node that is drawn: its part, or None. USE can make them far more than are written."""
    check_limit(depth, MAX_NESTING, "levels of nodes")
    if node.kind in ("Inline", "WWWInline"):
        raise ScanError("the scene refers to another file, which is not followed", "Export it as a single file.")
    if node.kind in state.separators:
        state = replace(state)
    if node.kind in _COORDINATES:
        state.points = node.points
    elif node.kind in ("Transform", "Translation", "Rotation", "Scale", "MatrixTransform"):
        state.to_scene = state.to_scene @ _placement(node)
    for child in _drawn(node):
        yield from _visit(child, state, depth + 1)
    yield Part(state.points, node.triangles, state.to_scene) if node.kind in ("IndexedFaceSet", "PointSet") else None


def _drawn(node: _Node) -> list[_Node]:
    if node.kind == "LOD":
        return node.children[:1]
    if node.kind == "Switch":
        choice = int(node.numbers("whichChoice", *node.numbers("whichChild", -1))[0])
        return node.children if choice == -3 else node.children[choice : choice + 1]
    return node.children


def _placement(node: _Node) -> np.ndarray:
    """The 4 x 4 matrix of a transform node of either version."""
    if "matrix" in node.fields:
        return node.numbers("matrix").reshape(4, 4).T
    stretch = np.diag(node.numbers("scale", *node.numbers("scaleFactor", 1, 1, 1)))
    stretch_axes = _rotation(node, "scaleOrientation")
    linear = _rotation(node, "rotation") @ stretch_axes @ stretch @ stretch_axes.T
    centre = node.numbers("center", 0, 0, 0)
    return motion(linear, node.numbers("translation", 0, 0, 0) + centre - linear @ centre)


def _rotation(node: _Node, name: str) -> np.ndarray:
    *axis, angle = node.numbers(name, 0, 0, 1, 0)
    return rotation_about(np.array(axis) * angle / (np.linalg.norm(axis) or 1))
