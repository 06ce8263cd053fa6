"""A module for each kind of file. Each has ``read(stream, options) -> list[Part]``, and its own library."""
