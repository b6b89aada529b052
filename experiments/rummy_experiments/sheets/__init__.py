"""Users' tables: finding their columns, reading their rows, and passing them through."""
