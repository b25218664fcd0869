"""`truenear compact`."""

from truenear.cli import inputs, options
from truenear.cli.progress import reporting
from truenear.cli.text import tell


def compact(gallery_file: options.GalleryArgument, threads: options.ThreadsOption = None) -> None:
    """Rewrite GALLERY without the room that removed rows took."""
    with inputs.open_gallery(gallery_file, "r+", threads=threads) as gallery:
        before = gallery_file.stat().st_size
        with reporting("Compacting") as progress:
            gallery.compact(progress=progress)
        tell(f"Compacted {gallery_file} from {before:,} to {gallery_file.stat().st_size:,} bytes.")
