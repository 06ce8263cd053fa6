"""Which candidates are modes, which are weak modes, and which are neither."""
