"""Light sources in the Hubble deep field, and the pixels that fitting each one would touch.

The image is NASA's Hubble eXtreme Deep Field (public domain), as scikit-image carries it. It is an 8-bit
JPEG without calibration, so what is found in it is an illustration and not a catalogue.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse

from course_lib._plumbing.arguments import non_negative, whole_number
from course_lib.problems._inputs import checks


@dataclass(frozen=True, eq=False, repr=False)
class Sky:
    """An image and its light sources. Each source is fitted to the square patch of pixels around it."""

    image: np.ndarray  # brightness, rows x columns
    sources: np.ndarray  # the (row, column) of each source
    patch: int = 25  # the side of a patch, in pixels

    def __post_init__(self) -> None:
        whole_number("patch", self.patch)
        image, sources = checks.grey_image(self.image), np.asarray(self.sources)
        if sources.ndim != 2 or sources.shape[1] != 2 or sources.dtype.kind not in "iu":
            raise ValueError("sources must hold one (row, column) pair of whole numbers for each source.")
        if ((sources < 0) | (sources >= image.shape)).any():
            raise ValueError(f"Every source must lie inside the image, whose shape is {image.shape}.")
        object.__setattr__(self, "image", image)
        object.__setattr__(self, "sources", sources.astype(np.int64))

    @property
    def boxes(self) -> np.ndarray:
        """Each source's (top, left, bottom, right). Its patch is `image[top:bottom, left:right]`."""
        corner = self.sources - self.patch // 2
        return np.hstack([np.maximum(corner, 0), np.minimum(corner + self.patch, self.image.shape)])

    def __repr__(self) -> str:
        return f"Sky(image={self.image.shape}, sources={len(self.sources)}, patch={self.patch})"


def hubble(threshold: float = 5.0, patch: int = 25) -> Sky:
    """The Hubble deep field in grey, from 0 to 1, with the sources that `detect` finds. Needs no network."""
    from skimage.data import hubble_deep_field

    image = hubble_deep_field().mean(axis=2) / 255
    return Sky(image, detect(image, threshold), patch)


def detect(image: np.ndarray, threshold: float = 5.0) -> np.ndarray:
    """The (row, column) of each peak `threshold` standard deviations above the sky, brightest first."""
    threshold = non_negative("threshold", threshold)
    smooth = ndimage.gaussian_filter(checks.grey_image(image), sigma=1.5)
    # Most pixels are empty sky, so medians measure the background and its noise, whatever the sources do.
    background = np.median(smooth)
    noise = 1.4826 * np.median(np.abs(smooth - background))  # the standard deviation, for Gaussian noise
    is_peak = (smooth == ndimage.maximum_filter(smooth, size=5)) & (smooth > background + threshold * noise)
    # A saturated star has a flat top, whose touching peaks are one source.
    tops, count = ndimage.label(is_peak, structure=np.ones((3, 3)))
    top, pixels = tops[is_peak] - 1, np.argwhere(is_peak)
    sums = np.zeros((count, 2))
    np.add.at(sums, top, pixels)
    peaks = np.rint(sums / np.bincount(top)[:, None]).astype(np.int64)
    return peaks[np.argsort(-smooth[peaks[:, 0], peaks[:, 1]], kind="stable")]


def access(sky: Sky) -> sparse.csr_array:
    """Sources x pixels, true where a pixel is in a source's patch. Pixels are numbered row by row.

    Refitting a source rewrites the model's error on its patch, so two sources conflict exactly when
    their patches overlap.
    """
    pixel = np.arange(sky.image.size, dtype=np.int32).reshape(sky.image.shape)
    patches = [pixel[top:bottom, left:right].ravel() for top, left, bottom, right in sky.boxes]
    indices = np.concatenate([np.empty(0, np.int32), *patches])
    indptr = np.cumsum([0, *map(len, patches)])
    return sparse.csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(patches), pixel.size))
