"""One gallery over the workers of a Dask cluster."""

from truenear._extras import require as _require

_require("distributed", "dask", "truenear.dask")

from truenear.dask._gallery import ShardedGallery, ShardInfo  # noqa: E402

__all__ = ["ShardInfo", "ShardedGallery"]
