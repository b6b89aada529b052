"""Stepping many tables at once: the compiled loops, their threads and their memory."""
