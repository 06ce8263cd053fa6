"""Opening, wording and closing incidents and notices."""
