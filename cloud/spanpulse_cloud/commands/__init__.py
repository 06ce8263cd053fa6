"""The commands for monitored structures and their server, each in the module of its name."""
