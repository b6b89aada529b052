"""One module for each command: the function `command` in `drop_study.py` is `rummy drop-study`.

`rummy --help` imports all of them, so they import heavy libraries inside `command`.
"""
