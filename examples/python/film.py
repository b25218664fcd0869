"""Names the faces in a film's frames. docs/guides/identities.md explains it."""

# --8<-- [start:enrol]
import numpy as np

import truenear as tn

DIM = 128
rng = np.random.default_rng(0)
cast = [f"actor-{number}" for number in range(100)]
looks = {name: rng.standard_normal(DIM) for name in [*cast, "extra"]}


def embed(names, noise=0.7):
    """Stands for a face model: each photo is its person's own vector plus noise."""
    return np.array([looks[name] + rng.normal(0, noise, DIM) for name in names])


gallery = tn.Gallery(DIM, metric="cosine")
gallery.add(embed(cast * 4), labels=cast * 4)  # four photos of each actor

result = gallery.search(embed(["actor-7"])[0], k=3, distinct=True)
print("nearest people:", result.labels.tolist())
# --8<-- [end:enrol]

# --8<-- [start:calibrate]
calibration = gallery.calibrate(false_accept_rate=0.01)
gallery.threshold = calibration.threshold
print(f"threshold {gallery.threshold:.2f}, which misses {calibration.miss_rate:.0%}")
# --8<-- [end:calibrate]

# --8<-- [start:identify]
frames = [embed(["actor-1", "extra"]), embed([]), embed(["actor-2", "actor-1", "actor-1"])]
for faces in frames:
    matches = gallery.identify(faces, margin=0.05, one_to_one=True)
    print(matches.labels.tolist(), matches.reasons.tolist())
# --8<-- [end:identify]

# --8<-- [start:tracks]
glimpses = embed(["actor-3"] * 6 + ["actor-4"] * 6, noise=1.5)
matches = gallery.identify(glimpses, tracks=[0] * 6 + [1] * 6)
print("tracks:", matches.labels.tolist())
# --8<-- [end:tracks]

# --8<-- [start:promote]
policy = tn.PromotionPolicy(threshold=0.6, margin=0.2)
for faces in frames:
    matches = gallery.identify(faces, margin=0.05, one_to_one=True)
    gallery.annex.promote(faces, matches.labels, policy=policy)
print(len(gallery.annex), "promoted")

gallery.annex.commit()  # or clear(), to forget them
gallery.threshold = gallery.calibrate(false_accept_rate=0.01).threshold
# --8<-- [end:promote]

# --8<-- [start:erase]
print(gallery.remove(labels="actor-1"), "rows erased")
# --8<-- [end:erase]
