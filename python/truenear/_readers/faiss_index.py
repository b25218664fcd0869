"""FAISS's flat index files. FAISS itself is not used, since it would load the whole index."""

from truenear._readers.arrays import mapped_array, nameless_table
from truenear._readers.file import File
from truenear._readers.table import Table
from truenear.faiss._index_file import BITS, FLOATS, read_flat_index


def open_table(file: File) -> Table:
    index = read_flat_index(file.path, FLOATS + BITS)
    arrays = {"vectors": index.vectors, "ids": index.ids}
    mapped = {name: mapped_array(array) for name, array in arrays.items() if array is not None}
    bits = index.dim if index.metric == "hamming" else None
    return nameless_table(file, mapped, metric=index.metric, bits=bits)
