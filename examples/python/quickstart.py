"""Enrol a few vectors, then search them by rank, by label and by threshold."""

import truenear as tn

gallery = tn.Gallery(3, metric="cosine")
gallery.add(
    [[1.0, 0.0, 0.0], [0.9, 0.1, 0.0], [0.0, 1.0, 0.0]],
    ids=["ada-1", "ada-2", "alan-1"],
    labels=["Ada", "Ada", "Alan"],
)

query = [1.0, 0.2, 0.0]
nearest = gallery.search(query, k=2)
for row_id, label, score in zip(nearest.ids, nearest.labels, nearest.scores, strict=True):
    print(f"{row_id} ({label}): {score:.3f}")

print("nearest of Alan's:", gallery.search(query, k=1, only_labels="Alan").ids[0])
print("at 0.99 or better:", gallery.search_range(query, 0.99)[0].ids.tolist())
