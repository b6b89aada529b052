"""`python -m rummy_experiments` is the `rummy` command."""

from rummy_experiments.cli import main

if __name__ == "__main__":
    main()
