"""A writer whose every state follows from its step count. Run as a program, it never stops."""

import itertools
import os
import sys

import numpy as np

import truenear as tn

DIM = 256
ROWS_PER_STEP = 3
STEPS_KEPT = 20


def ids_of(step):
    return np.arange(step * ROWS_PER_STEP, (step + 1) * ROWS_PER_STEP)


def vectors_of(ids):
    return (ids[:, None] + np.arange(DIM)).astype(np.float32)


def steps_in(gallery):
    return (int(gallery.ids.max(initial=-1)) + 1) // ROWS_PER_STEP


def take_step(gallery, step):
    """Even steps are one add. Odd ones also remove and relabel, in a transaction."""
    ids = ids_of(step)
    if step % 2 == 0:
        gallery.add(vectors_of(ids), ids, step)
        return
    with gallery.transaction():
        gallery.remove(gallery.ids[gallery.labels < step - STEPS_KEPT])
        for row_id, vector in zip(ids, vectors_of(ids), strict=True):
            gallery.add(vector, row_id)
        gallery.relabel(ids, step)


def check_whole(gallery):
    """Returns the number of steps after which the gallery is as it is."""
    steps = steps_in(gallery)
    last_odd_step = steps - 1 - steps % 2
    ids = np.arange(max(0, last_odd_step - STEPS_KEPT) * ROWS_PER_STEP, steps * ROWS_PER_STEP)
    np.testing.assert_array_equal(gallery.ids, ids)
    np.testing.assert_array_equal(gallery.labels, ids // ROWS_PER_STEP)
    np.testing.assert_array_equal(gallery.get(ids), vectors_of(ids))
    np.testing.assert_array_equal(gallery.search(vectors_of(ids), 1).ids.ravel(), ids)
    return steps


def main(path):
    with tn.open(path, "r+", backend="cpu") as gallery:
        for step in itertools.count(steps_in(gallery)):
            take_step(gallery, step)
            # One write, so that a kill cannot cut the acknowledgement short.
            os.write(sys.stdout.fileno(), b"%d\n" % (step + 1))
            if step % 7 == 6:
                gallery.compact()


if __name__ == "__main__":
    main(sys.argv[1])
