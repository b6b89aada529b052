"""The card for the table: fitting it, measuring it, and showing it."""
