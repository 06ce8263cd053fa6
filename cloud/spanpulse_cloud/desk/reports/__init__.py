"""Each desk command's page, and the tables that its page and the terminal share."""
