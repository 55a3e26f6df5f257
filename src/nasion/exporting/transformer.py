"""A method's descriptors as a step in a scikit-learn pipeline."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from nasion.errors import ScanError
from nasion.face import Face
from nasion.methods import MethodName
from nasion.methods.batches import each_template
from nasion.model import ModelLike, choose_model
from nasion.readers import ScanLike


class FaceDescriptor(TransformerMixin, BaseEstimator):
    """Turn scans or prepared faces into the templates of a trained method, one row each.

    The elements that describe a scan's quality and faults are left out, or a classifier would learn the sensor.
    It learns nothing from the data that it is given, and needs no `fit`.

    Parameters
    ----------
    method, model, preparation : which model to use; by default the shipped `regions`
    """

    def __init__(
        self, method: MethodName | None = None, *, model: ModelLike | None = None, preparation: str | None = None
    ) -> None:
        self.method = method
        self.model = model
        self.preparation = preparation

    def fit(self, X: Iterable[ScanLike | Face], y: object = None) -> Self:
        """Check the choice of model. Raises ModelError if there is no such model."""
        choose_model(self.method, self.model, self.preparation)
        return self

    def transform(self, X: Iterable[ScanLike | Face]) -> np.ndarray:
        """Describe each scan: (n_scans, n_features) float32. Raises ScanError for the first that shows no face."""
        model = choose_model(self.method, self.model, self.preparation)
        scans = list(X) if isinstance(X, Iterable) and not isinstance(X, str) else []
        if not scans:
            raise ScanError("there is no list of scans to describe", "Give a list of one or more.")
        templates = []
        for result in each_template(model.method, model.prepare, scans, label="Describing"):
            if isinstance(result, ScanError):
                raise result
            templates.append(result)
        return model.method.features(np.stack(templates))[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        return tags
