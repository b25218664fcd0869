"""Reads vectors, ids and labels from other programs' files. Nothing is ever unpickled.

`opening` turns what the user named into files, and `formats` picks a module for each. A module has
`open_source`, and `open_keys` if such a file can hold ids or labels alone. Formats with columns
become a `table.Table`, those with whole arrays use `arrays`, and `roles` chooses among either.
"""
