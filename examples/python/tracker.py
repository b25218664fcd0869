"""Matches each frame's detections to tracks, with one score buffer for the whole video."""

import numpy as np

import truenear as tn

DIM = 128
MOST_DETECTIONS, MOST_TRACKS = 16, 1000
SAME_OBJECT = 0.8

rng = np.random.default_rng(0)
objects = rng.standard_normal((3, DIM))
tracks = tn.Gallery(DIM, metric="cosine")
buffer = np.empty((MOST_DETECTIONS, MOST_TRACKS), np.float32)

for frame, visible in enumerate([[0, 1], [1, 2, 0], [2, 1]]):
    detections = objects[visible] + rng.normal(0, 0.1, (len(visible), DIM))
    scores = tracks.scores(detections, out=buffer[: len(detections), : len(tracks)])
    track_ids = tracks.ids  # of the columns
    matched = []
    for detection, row in zip(detections, scores, strict=True):
        is_known = row.max(initial=-1) >= SAME_OBJECT
        matched.append(int(track_ids[row.argmax()] if is_known else tracks.add(detection)[0]))
    print(f"frame {frame}: tracks {matched}")
