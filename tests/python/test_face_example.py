"""examples/python/faces.py, on the ORL faces (AT&T Laboratories Cambridge)."""

import importlib.util
import sys

import numpy as np
import pytest

from bench import faces
from bench.errors import SetupError
from processes import REPOSITORY, run

pytestmark = pytest.mark.slow

EXAMPLE = REPOSITORY / "examples/python/faces.py"
HOSTILE, ESCAPED = "[red]\x1b[2J\tZoë\n", r"[red]\x1b[2J\tZoë\n"
NAMES = {0: HOSTILE} | {person: f"person {person}" for person in range(1, 12)}
STRANGER = 20


@pytest.fixture(scope="module")
def photos():
    for module in ("dlib", "face_recognition_models", "PIL"):
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is missing; it comes with the `faces` extra")
    try:
        return faces.photos()
    except SetupError as error:
        pytest.skip(str(error))


def save(path, *pictures, sideways=False):
    from PIL import ExifTags, Image

    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.hstack([np.pad(picture, 20) for picture in pictures])
    exif = Image.Exif()
    if sideways:  # as a phone stores it
        pixels, exif[ExifTags.Base.Orientation] = np.rot90(pixels), 6
    Image.fromarray(pixels).save(path, exif=exif, quality=95)


def test_from_folders_to_names(photos, tmp_path):
    blank = np.zeros_like(photos[0, 0])
    for person, name in NAMES.items():
        for number in range(3):
            save(tmp_path / f"people/{name}/{number}.png", photos[person, number])
    save(tmp_path / "people/person 1/blank.png", blank)
    save(tmp_path / "people/person 1/couple.png", photos[1, 3], photos[2, 3])
    save(tmp_path / "people/person 2/misfiled.png", photos[3, 4])
    (tmp_path / "people/person 1/notes.txt").write_text("not a photo")
    save(tmp_path / "group.png", photos[5, 6], photos[STRANGER, 0], photos[0, 6])
    save(tmp_path / "twice.png", photos[6, 0], photos[6, 6])
    save(tmp_path / "phone.jpg", photos[4, 6], sideways=True)
    save(tmp_path / "blank.png", blank)

    new = ("group.png", "twice.png", "phone.jpg", "missing.png", "blank.png")
    process = run(sys.executable, EXAMPLE, "people", *new, "--false-accept-rate=0.1", cwd=tmp_path)

    assert [tuple(line.split("\t")[::2]) for line in process.stdout.splitlines()] == [
        ("group.png", "person 5"),
        ("group.png", "unknown (threshold)"),
        ("group.png", ESCAPED),
        ("twice.png", "person 6"),
        ("twice.png", "unknown (taken)"),
        ("phone.jpg", "person 4"),
        ("blank.png", "no face"),
    ], process.stderr
    assert process.returncode == 1
    for message in (
        "blank.png: it shows 0 faces",
        "couple.png: it shows 2 faces",
        "cannot read people/person 1/notes.txt",
        "cannot read missing.png",
        "person 2/misfiled.png looks more like person 3",
    ):
        assert message in process.stderr


def test_one_person_is_too_few(photos, tmp_path):
    save(tmp_path / "people/alone/0.png", photos[0, 0])
    process = run(sys.executable, EXAMPLE, "people", "people/alone/0.png", cwd=tmp_path)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.startswith("too few people")
