"""A module for each kind of file. Each has ``read(data, options) -> list[Part]``, and its own library."""
