"""Upgrading an installed server or gateway, and going back if the new version does not start.

It runs from the new release before that is installed, and must outlive a broken one. So it imports only
Python's own library, and reaches either version through its commands.
"""
