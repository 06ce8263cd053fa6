"""The commands that work on files, each in the module of its name, and the options that they share."""
