"""The rules, compiled: one record of a structured array is one table."""
