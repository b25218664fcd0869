"""An MkDocs hook that shows the lazy fields of results as the attributes that they are."""

import griffe


def on_startup(**_: object) -> None:
    griffe.stdlib_decorators["truenear._lazy.Lazy"] = {"property"}
