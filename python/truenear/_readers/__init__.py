"""Reads vectors, ids and labels from other programs' files. Nothing is ever unpickled.

`opening` turns what the user named into files, and `formats` picks a module for each, whose
`open_table` gives a `table.Table`. `roles` chooses among its fields, and `survey` makes a `Source`.
"""
