"""What the tests of gallery files share."""

import os
from pathlib import Path

import numpy as np
import pytest

overwrites_an_open_file = pytest.mark.skipif(
    os.name == "nt", reason="Windows refuses to copy over a file that is mapped"
)


def contents(gallery):
    """Every row as (id, label, vector), in the gallery's order."""
    ids = gallery.ids.tolist()
    return list(zip(ids, gallery.labels.tolist(), gallery.get(ids).tolist(), strict=True))


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def damage_vector(path, vector):
    """Flips a bit of the stored vector, and returns where that starts."""
    data = bytearray(Path(path).read_bytes())
    offset = data.index(np.asarray(vector, "<f4").tobytes())
    data[offset] ^= 1
    Path(path).write_bytes(data)
    return offset
