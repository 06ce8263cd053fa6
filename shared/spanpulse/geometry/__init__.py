"""Where things are on a structure: its nodes and lines, and the places and directions of its channels."""
