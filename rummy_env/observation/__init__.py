"""What a seat sees of a table, and what stays hidden from it."""
