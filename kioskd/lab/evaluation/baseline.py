"""Eigenfaces as the papers give them: on pixels, fitted to the gallery itself."""

import cv2
import numpy as np

from kioskd.arrays import Array, Image
from kioskd.detect.face import Face
from kioskd.detect.stages import load_landmarks
from kioskd.imaging.geometry import as_shape, cut_upright, fit_similarity
from kioskd.lab.evaluation.comparisons import Comparisons
from kioskd.lab.evaluation.protocol import Split

SIDE_PX = 64
EIGENFACES = 100
MOST_FITTED = 1000  # The M×M matrix takes cubic time.


def face_pixels(image: Image, face: Face) -> Array:
    """The upright face's grey levels, in one row."""
    scale, centre = fit_similarity(load_landmarks().mean, as_shape(face.points))
    upright = cut_upright(image, centre, scale / SIDE_PX, SIDE_PX)
    return cv2.cvtColor(upright, cv2.COLOR_BGR2GRAY).ravel()


class PixelEigenfaces:
    def __init__(self, faces: Array) -> None:
        """M faces span at most M − 1 directions, so their M×M products give the eigenvectors."""
        faces = faces[:: -(-len(faces) // MOST_FITTED)].astype(np.float64)
        self.mean = faces.mean(axis=0)
        centred = faces - self.mean
        energies, mixes = np.linalg.eigh(centred @ centred.T)
        kept = np.flatnonzero(energies > 1e-9 * energies[-1])[::-1][:EIGENFACES]
        self.basis = ((mixes[:, kept] / np.sqrt(energies[kept])).T @ centred).astype(np.float32)

    def weights(self, faces: Array) -> Array:
        return (faces - self.mean).astype(np.float32) @ self.basis.T


def run_baseline(split: Split) -> dict[str, Comparisons]:
    """By Euclidean distance and by cosine. `split` holds `face_pixels` in place of vectors."""
    space = PixelEigenfaces(np.concatenate(list(split.enrolled.values())))
    classes = np.array([space.weights(faces.mean(axis=0)) for faces in split.enrolled.values()])
    probes = [space.weights(each.vector) for each in split.attempts if each.vector is not None]
    lengths = np.linalg.norm(classes, axis=1)

    def euclidean(probe: Array) -> Array:
        return -np.sqrt(np.maximum(probe @ probe + lengths**2 - 2 * (classes @ probe), 0))

    def cosine(probe: Array) -> Array:
        return classes @ probe / np.maximum(np.linalg.norm(probe) * lengths, 1e-9)

    return {
        measure.__name__: split.comparisons(list(split.enrolled), map(measure, probes))
        for measure in (euclidean, cosine)
    }
