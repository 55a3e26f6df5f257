"""Finding a sensor's ripple in what the model of faces leaves unexplained, by its Fourier transform.

Two scans with the same ripple look alike, whoever they show. There are two defences:

- Stripes, as from a projector's fringes or a head that sways under a laser line, make one peak in the spectrum. They
  are then fitted as nuisance, and so taken out.
- Any other ripple is given a signature. The score is lowered as far as two scans' signatures agree. The signature is
  the part of the ripple that differs between left and right, where a face has little of its own.
"""

from functools import cache

import numpy as np

from nasion.geometry.filters import median
from nasion.preparation.morphable_model import grid_normals, morphable_model
from nasion.preparation.rest import sites

# Spatial frequencies in radians a millimetre. The step is half of what the width of a face can resolve.
_ACROSS, _UP = 0.02 * np.arange(-20, 21), 0.02 * np.arange(21)
SHAPE = (len(_UP), len(_ACROSS))
_FREQUENCIES = np.hypot(_ACROSS, _UP[:, None])
# Wavelengths of 15 to 125 mm.
_IS_STRIPES = (_FREQUENCIES > 0.05) & (_FREQUENCIES < 0.41)
# Every other frequency, with wavelengths of 27 to 90 mm: the ripple that is most like the relief of a face.
_IS_SIGNATURE = (_FREQUENCIES > 0.07) & (_FREQUENCIES < 0.23) & (_ACROSS > 0) & (np.indices(SHAPE) % 2 == 0).all(axis=0)
N_SIGNATURE = 2 * int(_IS_SIGNATURE.sum())

# Against the median power. One simulated scan in eight has such a peak by chance, which costs it little.
_PEAK = 13.0
_STRIPES_MM = 2.0
_HALF_FACE_MM = 70.0


def spectrum(residuals: np.ndarray) -> np.ndarray:
    """The `SHAPE` complex Fourier transform of (n_sites,) values."""
    across, up = _waves()
    return (up * residuals) @ across.T


def stripes(whitened: np.ndarray) -> np.ndarray:
    """(n_sites, k) loadings for the stripes in a spectrum that is flat for most faces. If there are none, k is 0."""
    power = np.abs(whitened) ** 2 * _IS_STRIPES
    if not power.max() > _PEAK * median(power[_IS_STRIPES]):
        return np.empty((len(sites()), 0), np.float32)
    (row, col), (across, up) = np.unravel_index(power.argmax(), SHAPE), _waves()
    phases = (up[row] * across[col]).view(np.float32).reshape(-1, 2)
    # The last two let the frequency differ a little from the peak's.
    x, y = morphable_model().mean[sites(), :2].T / _HALF_FACE_MM
    return np.hstack([_STRIPES_MM * phases, x[:, None] * phases, y[:, None] * phases])


def signature(whitened: np.ndarray) -> np.ndarray:
    """An (N_SIGNATURE,) unit vector, from the same spectrum."""
    asymmetry = (whitened - whitened[:, ::-1])[_IS_SIGNATURE].view(np.float32)
    return asymmetry / (np.linalg.norm(asymmetry) + np.float32(1e-9))


@cache
def _waves() -> tuple[np.ndarray, np.ndarray]:
    """Each frequency's wave at the sites, across and up the face. Ripple is along z, so it lifts a slope less."""
    mean = morphable_model().mean
    (x, y, _), cosines = mean[sites()].T, grid_normals(mean)[sites(), 2]
    across, up = np.exp(1j * np.outer(_ACROSS, x)), np.exp(1j * np.outer(_UP, y)) * cosines
    return across.astype(np.complex64), up.astype(np.complex64)
