"""Users' Python files: loading them, and keeping the modules of each apart."""
