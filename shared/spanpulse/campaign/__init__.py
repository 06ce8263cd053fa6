"""A test with roving sensors: several set-ups, whose shapes are joined through the channels they share."""
