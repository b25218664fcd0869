"""`truenear optimize`."""

from truenear.cli import inputs, options
from truenear.cli.progress import reporting
from truenear.cli.text import tell


def optimize(gallery_file: options.GalleryArgument, threads: options.ThreadsOption = None) -> None:
    """Store in GALLERY the layouts that speed up its searches. No answer changes."""
    with inputs.open_gallery(gallery_file, "r+", threads=threads) as gallery:
        before = gallery_file.stat().st_size
        with reporting("Optimising") as progress:
            gallery.optimize(progress=progress)
        added = gallery_file.stat().st_size - before
    if added > 0:
        tell(f"Stored {added:,} bytes of layouts in {gallery_file}.")
    else:
        tell(f"{gallery_file} needs no new layouts.")
