"""From the table that a user passes to small integers."""
