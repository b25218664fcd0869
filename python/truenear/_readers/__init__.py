"""Reads vectors, ids and labels from other programs' files. Nothing is ever unpickled.

Each family of formats is a module with `open_source`, and with `read_keys` if such a file can
hold ids or labels alone. `formats` picks the module, and `roles` picks the columns or arrays.
"""
