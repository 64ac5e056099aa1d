"""Time on one core, beside the peers and in the same run."""

import cv2
import numpy as np

from bench import peers
from bench.common import MOBILEFACENET, TEST, interleaved_ms, print_table
from kioskd.detect.finder import FaceFinder
from kioskd.imaging.pyramid import Pyramid
from kioskd.match.covering import covering
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher


def frames(pattern="people/georgia-tech/*/0[28].jpg"):
    return [cv2.resize(cv2.imread(str(p)), (640, 480)) for p in sorted(TEST.glob(pattern))[:100]]


def detection():
    finder = FaceFinder()
    contenders = {
        "kioskd": lambda image: finder.locate(image, Pyramid(image)),
        "kioskd, with 68 landmarks": finder.find,
        "The same, with the skin gate": FaceFinder(skin_gate=True).find,
        "kioskd, `skin`": FaceFinder("skin").find,
        "kioskd, `haar`": FaceFinder("haar").find,
        **peers.installed_peers(finder.min_face_px),
    }
    runs = [interleaved_ms(contenders, each, 3) for each in (frames(), frames("backgrounds/*.jpg"))]
    rows = [
        [name, *(f"{ms[name]:.2f} ms ({ms['YuNet'] / ms[name]:.2f}×)" for ms in runs)]
        for name in contenders
    ]
    print_table("640×480, faces from 80 px (against YuNet)", ["", "One face", "No face"], rows)


def frame_to_name():
    finder, matcher = FaceFinder(), load_matcher()
    images = frames()
    gallery = _filled(matcher, len(matcher.likeness_signs), 1000)
    yunet = peers.yunet_faces(finder.min_face_px, 0.6)
    network = cv2.FaceRecognizerSF.create(str(MOBILEFACENET), "")
    templates = np.random.default_rng(0).standard_normal((1000, 128), np.float32)

    def ours(image):
        faces = [face for face in finder.find(image)[:1] if not covering(image, face)]
        vectors = [matcher.embed(image, face) for face in faces]
        return [gallery.identify(vector) for vector in vectors if vector is not None]

    def theirs(image):
        vectors = [network.feature(network.alignCrop(image, row)) for row in yunet(image)[:1]]
        return [(templates @ vector[0]).argmax() for vector in vectors]

    ms = interleaved_ms({"kioskd": ours, "YuNet and MobileFaceNet": theirs}, images)
    rows = [
        [name, f"{each:.2f} ms", f"{max(ms.values()) / each:.1f}×"] for name, each in ms.items()
    ]
    print_table("Frame to name, 1,000 enrolled", ["", "Time", "Speed"], rows)


def search():
    matcher = load_matcher()
    sizes = 100, 1000, 10_000, 100_000
    galleries = {f"{n:,}": _filled(matcher, len(matcher.likeness_signs), n).identify for n in sizes}
    ms = interleaved_ms(galleries, _unit_vectors(30, len(matcher.likeness_signs)))
    print_table("Search", ["People", *ms], [["Time", *(f"{each:.2f} ms" for each in ms.values())]])


def large_frames():
    """Mosaics of news photos, so that faces and clutter grow with the frame."""
    photos = sorted(TEST.glob("detection/fddb/*.jpg"))
    tiles = np.array([cv2.resize(cv2.imread(str(path)), (480, 540)) for path in photos[:96]])
    mosaics = [
        np.vstack([np.hstack(row) for row in each]) for each in tiles.reshape(3, 4, 8, 540, 480, 3)
    ]
    finders = {threads: FaceFinder(min_face_px=40, threads=threads).find for threads in (1, 2)}
    rows = []
    for width, height in (640, 480), (1920, 1080), (3840, 2160):
        images = [mosaic[:height, :width].copy() for mosaic in mosaics]
        ms = interleaved_ms(finders, 8 * images)
        per_megapixel = ms[1] * 1e6 / width / height
        cells = [f"{each:.1f} ms" for each in (ms[1], per_megapixel, ms[2])]
        rows.append([f"{width}×{height}", *cells, f"{ms[1] / ms[2]:.2f}×"])
    print_table("Faces from 40 px", ["Frame", "One core", "A megapixel", "Two cores", "Gain"], rows)


def _filled(matcher, dimensions, people):
    gallery = Gallery(matcher)
    for first in range(0, people, 5000):
        vectors = _unit_vectors(min(5000, people - first), dimensions)
        gallery.update({str(first + n): vector[None] for n, vector in enumerate(vectors)})
    return gallery


def _unit_vectors(count, dimensions):
    vectors = np.random.default_rng(count).standard_normal((count, dimensions), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main():
    for measure in detection, frame_to_name, search, large_frames:
        measure()
