"""Open-set accuracy on real faces. Cases: orl-PHOTOS/REFERENCES/RATE/PROMOTIONS."""

import itertools
from typing import NamedTuple, get_args

import numpy as np

from bench import faces
from bench.identity import open_set
from bench.identity.open_set import Errors, Promotions
from bench.report import Table, progress
from bench.suites import Options

SPLITS = 200
SHRINK = {"sharp": 1, "blurred": 4}
# The distance at which the model was trained to tell whether two photos show one person.
FIXED_THRESHOLD = 0.6
STRICTEST = "strictest"


class Case(NamedTuple):
    photos: str  # The queries; references are always sharp.
    references: int
    rate: float | str | None  # None: the fixed threshold
    promotions: Promotions = "none"

    @property
    def name(self) -> str:
        return f"orl-{self.photos}/{self.references}/{self.rate or 'fixed'}/{self.promotions}"


CASES = [
    *itertools.starmap(Case, itertools.product(["sharp"], (2, 5), (0.1, STRICTEST, None))),
    *itertools.starmap(Case, itertools.product(SHRINK, [2], [0.1], get_args(Promotions))),
    # What a looser threshold buys, to set beside what promotions do.
    Case("blurred", 2, 0.2),
]


def run(options: Options) -> Table:
    table = Table(f"Open-set accuracy on the ORL faces: mean and spread over {SPLITS} splits")
    cases = [case for case in dict.fromkeys(CASES) if options.selects(case.name)]
    for case in cases:
        progress(f"accuracy {case.name}")
        _add_row(table, case)
    if cases:
        found = (
            f"{np.count_nonzero(~np.isnan(faces.embeddings(SHRINK[photos])[..., 0]))} {photos}"
            for photos in dict.fromkeys(case.photos for case in cases)
        )
        table.notes += [
            f"The photos are by AT&T Laboratories Cambridge. Of {faces.PEOPLE * faces.PHOTOS}, "
            f"dlib finds a face in {' and '.join(found)}; the others are not counted.",
            f"Each split leaves {open_set.LEFT_OUT_SHARE:.0%} of the people out, as strangers, and "
            "calibrates on the others' references alone. ± is the standard deviation over splits.",
            "The splits share their photos, so more splits would not make the means surer, and "
            "so few photos cannot test a rate much under 1%.",
        ]
    return table


def _add_row(table: Table, case: Case) -> None:
    references, queries = faces.embeddings(), faces.embeddings(SHRINK[case.photos])
    thresholds, rates, results = [], [], []
    for seed in range(SPLITS):
        trial = open_set.split(references, queries, case.references, seed)
        threshold = FIXED_THRESHOLD
        if case.rate:
            gallery = open_set.enrol(trial)
            calibration = gallery.calibrate(None if case.rate == STRICTEST else case.rate)
            threshold = calibration.threshold
            rates.append(calibration.target_rate)
        thresholds.append(threshold)
        results.append(open_set.errors(trial, threshold, case.promotions))
    errors = Errors(*np.transpose(results))
    table.rows.append(
        {
            "queries": case.photos,
            "references each": str(case.references),
            "wanted rate": f"{np.mean(rates):.0%}" if rates else "not calibrated",
            "promotions": case.promotions,
            "threshold": f"{np.mean(thresholds):.3f}",
            "strangers accepted": _spread(errors.false_accepts),
            "splits over the rate": f"{np.mean(errors.false_accepts > rates):.0%}"
            if case.rate
            else "",
            "known missed": _spread(errors.misses),
            "promoted": f"{np.mean(errors.promoted):.0f}",
            "wrongly": f"{np.mean(errors.wrongly_promoted):.1f}",
        }
    )
    by_split = {name: values.tolist() for name, values in errors._asdict().items()}
    table.records.append({"case": case.name, "thresholds": thresholds} | by_split)


def _spread(shares: np.ndarray) -> str:
    return f"{np.mean(shares):.1%} ± {100 * np.std(shares):.1f}"
