"""Semantic search over a help centre, with filters. docs/guides/semantic-search.md explains it.

It keeps its gallery in the file help.tn, in the working directory.
"""

# --8<-- [start:articles]
from minilm import DIM, MODEL, embed

import truenear as tn

ARTICLES = [  # id, product, year, text
    ("refund-old", "shop", 2019, "We send your money back by cheque within a month."),
    ("refund", "shop", 2025, "Refunds reach your card within five days of a return."),
    ("parcel", "shop", 2024, "Track a delivery with the link in your confirmation email."),
    ("address", "shop", 2023, "You can change the shipping address until the order is packed."),
    ("password", "app", 2025, "To reset a forgotten password, choose Help on the sign-in screen."),
    ("cancel", "app", 2024, "End your subscription at any time under Settings, then Billing."),
    ("offline", "app", 2022, "Downloaded maps keep working without an internet connection."),
]
ids, products, years, texts = zip(*ARTICLES, strict=True)
# --8<-- [end:articles]

# --8<-- [start:store]
with tn.open("help.tn", "a", dim=DIM, metric="cosine", model=MODEL) as gallery:
    metadata = {"product": products, "year": years, "text": texts}
    gallery.upsert(embed(texts), ids, metadata=metadata)
    print(len(gallery), "articles with the columns", sorted(gallery.columns))
# --8<-- [end:store]

# --8<-- [start:search]
gallery = tn.open("help.tn", "a", model=MODEL)
question = embed("When will I get my money back?")

found = gallery.search(question, k=2)
for score, article in zip(found.scores, found.metadata, strict=True):
    print(f"{score:.2f}  {article['text']}")
# --8<-- [end:search]

# --8<-- [start:filter]
found = gallery.search(question, k=1, where={"product": "shop", "year": {"$gte": 2023}})
print(found.metadata[0]["text"])
# --8<-- [end:filter]

# --8<-- [start:range]
questions = ["I cannot log in", "Where is my package?", "Is Pluto a planet?"]
for asked, hits in zip(questions, gallery.search_range(embed(questions), 0.3), strict=True):
    print(asked, "->", hits.ids.tolist())
# --8<-- [end:range]

# --8<-- [start:change]
with gallery.transaction():
    gallery.update_metadata("refund", {"tags": ["billing"]})
    gallery.remove(where={"year": {"$lt": 2020}})

print(len(gallery), "articles; billing:", gallery.find({"tags": {"$contains": "billing"}}).tolist())
gallery.close()
# --8<-- [end:change]
