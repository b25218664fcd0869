"""The filters that choose which rows take part in a call."""

from truenear import _core
from truenear._keys import Ids, Labels, id_set, label_set


def as_filters(
    only_ids: Ids | None,
    only_labels: Labels | None,
    exclude_ids: Ids | None,
    exclude_labels: Labels | None,
) -> _core.Filters | None:
    if only_ids is None and only_labels is None and exclude_ids is None and exclude_labels is None:
        return None
    return _core.Filters.of(
        None if only_ids is None else id_set(only_ids, "only_ids"),
        None if only_labels is None else label_set(only_labels, "only_labels"),
        None if exclude_ids is None else id_set(exclude_ids, "exclude_ids"),
        None if exclude_labels is None else label_set(exclude_labels, "exclude_labels"),
    )
