"""Measuring each candidate's frequency, damping and shape by likelihood."""
