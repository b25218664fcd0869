"""Keep a gallery in a file: enrol, follow it from a reader, and erase a person."""

import tempfile
from pathlib import Path

import truenear as tn

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "people.tn")

    with tn.create(path, 3, model="example-v1") as writer, tn.open(path) as reader:
        with writer.transaction():
            writer.add([[1, 0, 0], [0.9, 0.1, 0]], ids=["ada-1", "ada-2"], labels="Ada")
            writer.add([0, 1, 0], ids="alan-1", labels="Alan")

        print("before refresh:", len(reader))
        reader.refresh()
        print("nearest:", reader.search([0.1, 1, 0], k=1).labels[0])

        writer.remove(labels="Alan")
        reader.refresh()  # until then, the file keeps Alan for this reader

    print("Alan is in the file:", b"Alan" in path.read_bytes())
    print("sound rows:", tn.verify(path).rows)
