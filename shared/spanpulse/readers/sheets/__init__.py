"""From rows of cells to columns: the header, the units, and the keys of a long table."""
