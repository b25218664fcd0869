"""One trial of open-set identification: enrol some people, then meet them and the rest."""

from typing import Literal, NamedTuple

import numpy as np

from bench.data import Ids, Vectors
from bench.errors import require

truenear = require("truenear")

Promotions = Literal["none", "policy", "every match"]

LEFT_OUT_SHARE = 0.25
FACES_PER_CALL = 8
# The policy's threshold is this much stricter than the match's, and this is its margin too.
STRICTER = 0.05
UNKNOWN = -1


class Split(NamedTuple):
    references: Vectors
    enrolled: Ids  # the person in each reference
    queries: Vectors
    people: Ids  # the person in each query


class Errors(NamedTuple):
    false_accepts: float  # the share of the strangers' photos that got any name
    misses: float  # the share of the enrolled people's photos that did not get their own
    promoted: int
    wrongly_promoted: int


def split(references: Vectors, queries: Vectors, per_person: int, seed: int) -> Split:
    """Takes two versions of the same embeddings, by person and photo, with NaN for no face.

    No photo is both a reference and a query. The people and the order depend on the seed alone.
    """
    random = np.random.default_rng(seed)
    people, photos = references.shape[:2]
    enrolled = random.permutation(people)[round(people * LEFT_OUT_SHARE) :]
    is_reference = np.zeros((people, photos), bool)
    for person in enrolled:
        usable = np.flatnonzero(~np.isnan(references[person, :, 0]))
        is_reference[person, random.permutation(usable)[:per_person]] = True
    person, photo = np.divmod(random.permutation(people * photos), photos)
    asked = ~is_reference[person, photo] & ~np.isnan(queries[person, photo, 0])
    person, photo = person[asked], photo[asked]
    return Split(
        references[is_reference], np.nonzero(is_reference)[0], queries[person, photo], person
    )


def enrol(trial: Split) -> truenear.Gallery:
    gallery = truenear.Gallery(trial.references.shape[1], "l2", "cpu", threads=1)
    gallery.add(trial.references, labels=trial.enrolled)
    return gallery


def errors(trial: Split, threshold: float, promotions: Promotions) -> Errors:
    gallery = enrol(trial)
    policy = truenear.PromotionPolicy(threshold - STRICTER, STRICTER)
    names = np.empty_like(trial.people)
    promoted = np.zeros(len(names), bool)
    step = len(names) if promotions == "none" else FACES_PER_CALL
    for start in range(0, len(names), step):
        call = slice(start, start + step)
        faces = trial.queries[call]
        labels = gallery.identify(faces, threshold).labels
        names[call] = [UNKNOWN if label is None else label for label in labels]
        if promotions == "policy":
            promoted[call] = gallery.annex.promote(faces, labels, policy=policy).promoted
        elif promotions == "every match":
            promoted[call] = named = names[call] != UNKNOWN
            gallery.annex.promote(faces[named], names[call][named])
    is_known, is_wrong = np.isin(trial.people, trial.enrolled), names != trial.people
    return Errors(
        float(np.mean(names[~is_known] != UNKNOWN)),
        float(np.mean(is_wrong[is_known])),
        int(promoted.sum()),
        int((promoted & is_wrong).sum()),
    )
