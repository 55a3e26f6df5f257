"""The scikit-learn transformer."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import nasion
from nasion.demo import SAMPLES

ADA = SAMPLES / "ada" / "neutral.png"


def test_paths_scans_and_faces_give_the_template_of_the_chosen_method():
    descriptor = clone(nasion.FaceDescriptor().set_params(method="icp"))
    rows = make_pipeline(descriptor).fit([ADA]).transform([ADA, nasion.read(ADA), nasion.prepare(ADA)])
    assert rows.dtype == np.float32
    assert np.array_equal(rows, np.tile(nasion.Model.shipped("icp").encode(ADA)[:-1], (3, 1)))


@pytest.mark.parametrize(("method", "n_features"), [("regions", 160), ("lei", 128), ("lin", 1000)])
def test_features_leave_out_what_describes_the_scan(method, n_features):
    assert nasion.FaceDescriptor(method).transform([ADA]).shape == (1, n_features)


def test_a_scan_that_fails_is_named_and_not_dropped():
    with pytest.raises(nasion.ScanError, match=r"absent\.ply"):
        nasion.FaceDescriptor().transform([ADA, "absent.ply"])


@pytest.mark.parametrize("scans", [[], ADA, str(ADA)])
def test_anything_but_a_list_of_scans_is_refused(scans):
    with pytest.raises(nasion.ScanError, match="no list of scans"):
        nasion.FaceDescriptor().transform(scans)


def test_fitting_checks_the_method():
    with pytest.raises(nasion.NasionError, match="no method called"):
        nasion.FaceDescriptor("eigenfaces").fit([ADA])
