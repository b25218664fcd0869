"""The filters that choose which rows take part in a call."""

from collections.abc import Mapping

from truenear import _core
from truenear._arguments import describe
from truenear._errors import InputError
from truenear._keys import Ids, Labels, id_set, label_set
from truenear._metadata import Where


def as_where(where: Where | None) -> _core.Value | None:
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f'where must be a dict such as {{"year": 2024}}, not {describe(where)}')
    return None if where is None else _core.Value(where, "where")


def as_filters(
    only_ids: Ids | None,
    only_labels: Labels | None,
    exclude_ids: Ids | None,
    exclude_labels: Labels | None,
    where: Where | None,
) -> _core.Filters | None:
    if only_ids is only_labels is exclude_ids is exclude_labels is where is None:
        return None
    return _core.Filters.of(
        None if only_ids is None else id_set(only_ids, "only_ids"),
        None if only_labels is None else label_set(only_labels, "only_labels"),
        None if exclude_ids is None else id_set(exclude_ids, "exclude_ids"),
        None if exclude_labels is None else label_set(exclude_labels, "exclude_labels"),
        as_where(where),
    )
