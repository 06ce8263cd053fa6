"""Backing up structures and their server into one file, and restoring them from it."""
