"""Telling people of incidents, events and silence, until someone answers."""
