"""What the tests of both vector stores put in them."""

VECTORS = {"east": [1, 0], "nearly east": [1, 0.01], "north-east": [1, 1], "west": [-1, 0]}
METADATA = [
    {"year": 2019, "tags": ["a", "b"], "name": "first"},
    {"year": 2020, "tags": ["b"], "name": ""},
    {"year": 2021, "tags": [], "text": "its own"},
    {},
]
