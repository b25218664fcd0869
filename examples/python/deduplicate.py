"""Finds the bug reports that repeat each other. docs/guides/deduplication.md explains it."""

# --8<-- [start:load]
from minilm import DIM, embed

import truenear as tn

REPORTS = [  # the team that it was sent to, and the text
    ("mobile", "The app crashes when I upload a photo."),
    ("billing", "I was charged twice for one order."),
    ("mobile", "Uploading a photo makes the app crash."),
    ("mobile", "The app is slow when I open a photo."),
    ("billing", "You charged me two times for a single order."),
    ("mobile", "App crashes on photo upload!"),
    ("billing", "The invoice shows the wrong address."),
    ("mobile", "My invoice has the wrong address on it."),
]
teams, texts = zip(*REPORTS, strict=True)

gallery = tn.Gallery(DIM, metric="cosine")
gallery.add(embed(texts), labels=teams)  # the rows get the ids 0, 1, 2...
# --8<-- [end:load]

# --8<-- [start:pairs]
for pair in gallery.pairs(0.6):
    print(f"{pair.score:.2f}  {texts[pair.left_id]:42}{texts[pair.right_id]}")
# --8<-- [end:pairs]

# --8<-- [start:cluster]
clusters = gallery.cluster(0.8, min_size=2)
print([clusters.members(number).tolist() for number in range(clusters.count)])
# --8<-- [end:cluster]

# --8<-- [start:drop]
duplicates = gallery.duplicates(0.8)
for row in duplicates:
    print(f"drop {row.id}, which repeats {row.kept_id}")
for row in duplicates.clashes:
    print(f"check {row.id} ({row.label}) against {row.kept_id} ({row.kept_label})")

gallery.remove(duplicates.ids)
print("left:", gallery.ids.tolist())
# --8<-- [end:drop]
