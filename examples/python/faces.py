"""Names the faces in new photos, given a folder that has a folder of photos for each person.

    pip install '.[faces]'
    python examples/python/faces.py people/ party.jpg beach.jpg

Each face gets a line: the photo, the face's box (left, top, right, bottom), and who it is. Nothing
is stored. The models are Davis King's, released under CC0. Their package also holds a 68-point
landmark model that may not be used commercially, so this uses the 5-point one.
"""

import argparse
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import truenear as tn

try:
    import dlib
    from PIL import Image, ImageOps
except ImportError as error:
    sys.exit(f"{error}: pip install '.[faces]'")

DIM, METRIC = 128, "l2"  # what the model was trained for
# The detector finds faces of 80 pixels and more, and its time grows with the photo's area.
LONGEST_SIDE = 2000


class Face(NamedTuple):
    box: tuple[int, ...]
    embedding: np.ndarray


class FaceModel:
    def __init__(self) -> None:
        # Found but not imported, since it imports pkg_resources, which setuptools has dropped.
        package = importlib.util.find_spec("face_recognition_models")
        if package is None:
            sys.exit("the face models are missing: pip install '.[faces]'")
        models = Path(package.origin).parent / "models"
        self._detect = dlib.get_frontal_face_detector()
        self._align = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self._embed = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        ).compute_face_descriptor

    def faces(self, photo: Image.Image) -> list[Face]:
        """From left to right."""
        upright = ImageOps.exif_transpose(photo).convert("RGB")
        scale = min(2, LONGEST_SIDE / max(upright.size))
        pixels = np.array(upright.resize([max(1, round(side * scale)) for side in upright.size]))
        faces = []
        for box in sorted(self._detect(pixels), key=lambda box: box.left()):
            edges = (box.left(), box.top(), box.right(), box.bottom())
            embedding = np.array(self._embed(pixels, self._align(pixels, box)), np.float32)
            faces.append(Face(tuple(round(edge / scale) for edge in edges), embedding))
        return faces


def say(*fields: object, file=sys.stdout) -> None:
    """Prints one line. A name can hold tabs, line breaks or terminal codes, so they are escaped."""
    texts = ("".join(c if c.isprintable() else repr(c)[1:-1] for c in str(f)) for f in fields)
    print(*texts, sep="\t", file=file)


def warn(message: str) -> None:
    say(message, file=sys.stderr)


def read_faces(model: FaceModel, path: Path) -> list[Face] | None:
    try:
        with Image.open(path) as photo:
            return model.faces(photo)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        warn(f"cannot read {path}: {error}")
        return None


def enrol(model: FaceModel, people: Path) -> tn.Gallery:
    gallery = tn.Gallery(DIM, metric=METRIC)
    for path in sorted(people.glob("[!.]*/[!.]*")):
        faces = read_faces(model, path)
        if faces is None:
            continue
        if len(faces) != 1:  # Nothing tells which of several is the person.
            warn(f"skipped {path}: it shows {len(faces)} faces, not 1")
            continue
        try:
            gallery.add(
                faces[0].embedding, ids=str(path.relative_to(people)), labels=path.parent.name
            )
        except tn.InputError as error:  # a name that is not valid text
            warn(f"skipped {path}: {error}")
    return gallery


def choose_threshold(gallery: tn.Gallery, false_accept_rate: float | None) -> float:
    calibration = gallery.calibrate(false_accept_rate)
    warn(
        f"{len(gallery)} reference photos give a threshold of {calibration.threshold:.3f}, "
        f"at which {calibration.target_rate:.1%} of strangers may get a name"
    )
    for one, other in calibration.same_person:
        warn(f"{one} and {other} look like one person")
    suspects = calibration.suspects
    for photo, name in zip(suspects.ids, suspects.likely_labels, strict=True):
        warn(f"{photo} looks more like {name}")
    return calibration.threshold


def name_faces(gallery: tn.Gallery, threshold: float, path: Path, faces: list[Face]) -> None:
    if not faces:
        say(path, "", "no face")
        return
    # Nobody is in one photo twice.
    matches = gallery.identify([face.embedding for face in faces], threshold, one_to_one=True)
    for face, label, reason in zip(faces, matches.labels, matches.reasons, strict=True):
        say(path, ",".join(map(str, face.box)), f"unknown ({reason})" if label is None else label)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("people", type=Path, help="holds NAME/PHOTO, for at least two names")
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument(
        "--false-accept-rate",
        type=float,
        metavar="RATE",
        help="the share of strangers that may get a name; by default, the least the photos support",
    )
    arguments = parser.parse_args()
    if not arguments.people.is_dir():
        parser.error(f"{arguments.people} is not a folder")
    if arguments.false_accept_rate is not None and not 0 < arguments.false_accept_rate < 1:
        parser.error("--false-accept-rate must be between 0 and 1")

    model = FaceModel()
    gallery = enrol(model, arguments.people)
    try:
        threshold = choose_threshold(gallery, arguments.false_accept_rate)
    except tn.InputError as error:
        warn(f"too few people in {arguments.people}: {error}")
        return 1
    status = 0
    for path in arguments.photos:
        if (faces := read_faces(model, path)) is None:
            status = 1
        else:
            name_faces(gallery, threshold, path, faces)
    return status


if __name__ == "__main__":
    sys.exit(main())
