"""The time of each row: from text or numbers, through its zone, to UTC and an even spacing."""
