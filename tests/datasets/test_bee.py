"""BEE files, against bytes typed from the format's description."""

import struct

import numpy as np
import pytest

from nasion.datasets import bee
from nasion.errors import DatasetError

SCORES = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]]
VERSION_2 = b"S2\ntargets.xml\nqueries.xml\nMF 2 3 \x78\x56\x34\x12\n" + struct.pack("<6f", 1, 2, 3, 4, 5, 6.5)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "file"


def test_version_2_is_read_and_written(file):
    bee.write_matrix(file, bee.Matrix(np.array(SCORES), "targets.xml", "queries.xml"))
    assert file.read_bytes() == VERSION_2
    matrix = bee.read_matrix(file)
    assert (matrix.cells.tolist(), matrix.targets, matrix.queries) == (SCORES, "targets.xml", "queries.xml")


def test_big_endian_distances_become_similarities(file):
    file.write_bytes(b"D2\nt\nq\nMF 1 2 \x12\x34\x56\x78\n" + struct.pack(">2f", 0.5, 7))
    assert bee.read_matrix(file).cells.tolist() == [[-0.5, -7]]


def test_a_version_1_mask_is_found_behind_its_audit_trail(file):
    trail = b"<?xml version='1.0'?>\n<note>MB 9 9\n</note>\nEND AUDIT TRAIL\n\0\0\0q.xml\nt.xml\n\0"
    file.write_bytes(trail + struct.pack("<2i", 4, 1) + b"MB 2 2\n\xff\x7f\x00\n")
    assert bee.is_matrix(file)
    assert bee.read_matrix(file).cells.tolist() == [[bee.GENUINE, bee.IMPOSTOR], [bee.IGNORED, 10]]


@pytest.mark.parametrize("data", [b"", VERSION_2[:-1], b"S2\nt\nq\nMF 999999999 999999999 \x78\x56\x34\x12\n"])
def test_a_matrix_that_is_cut_short_is_refused(file, data):
    file.write_bytes(data)
    with pytest.raises(DatasetError, match="not a BEE matrix"):
        bee.read_matrix(file)


def test_a_signature_is_one_row_however_many_presentations_it_has(file):
    file.write_text(
        """<biometric-signature-set>
        <biometric-signature name="S2"><presentation name="R9" file-name="b.abs"/></biometric-signature>
        <complex-biometric-signature name="S1">
          <presentation name="R1" file-name="a.abs"/><presentation name="R2" file-name="a.ppm"/>
        </complex-biometric-signature>
        </biometric-signature-set>"""
    )
    assert bee.read_signatures(file) == [
        bee.Signature("S2", "R9", ("b.abs",)),
        bee.Signature("S1", "R1", ("a.abs", "a.ppm")),
    ]


def test_names_stay_text_in_a_written_signature_set(file):
    signatures = [bee.Signature('<a href="x">&é', "1", ("it's.ply",))]
    bee.write_signatures(file, signatures)
    assert bee.read_signatures(file) == signatures
