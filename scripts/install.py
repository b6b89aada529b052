"""Installs rummy-env into .venv, with the extras named: python scripts/install.py train dev

It needs only Python. Options after the extras go to pip.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "constraints.txt"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
SECONDS_BETWEEN_LINES = 10


def run(doing: str, *command: object, quiet: bool = False) -> bool:
    """Whether a command succeeds. pip can be silent for minutes, so this shows the time."""
    print(f"== {doing}", flush=True)
    started, output = time.monotonic(), subprocess.DEVNULL if quiet else None
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=output, stderr=output) as child:
        while True:
            try:
                return child.wait(SECONDS_BETWEEN_LINES) == 0
            except subprocess.TimeoutExpired:
                print(f"== {doing}: {time.monotonic() - started:.0f} s so far", flush=True)


def pip(doing: str, *words: object, quiet: bool = False) -> bool:
    return run(
        doing, PYTHON, "-m", "pip", "install", "--disable-pip-version-check", *words, quiet=quiet
    )


def install_torch_for_cpu(options: list[str]) -> None:
    """PyPI's torch for Linux is the CUDA build, of several GB. One that is installed is kept."""
    if any(VENV.glob("lib/*/site-packages/torch")):
        return
    pin = re.findall(r"^torch==\S+", CONSTRAINTS.read_text(), re.MULTILINE)[0]
    wanted = ("--no-deps", f"{pin}+cpu", *options)
    if not (
        pip("Looking for torch's CPU build in pip's own sources", *wanted, quiet=True)
        or pip("Installing torch's CPU build", *wanted, "--index-url", TORCH_CPU_INDEX)
    ):
        print("== torch's CPU build is out of reach, so pip will take the CUDA build.", flush=True)


def install(extras: list[str], options: list[str]) -> None:
    """Does nothing if these extras are installed, from the files as they are now."""
    listed = "".join(path.read_text() for path in (ROOT / "pyproject.toml", CONSTRAINTS))
    stamps = [VENV / f".installed-{extra}" for extra in extras or ["base"]]
    if all(stamp.is_file() and stamp.read_text() == listed for stamp in stamps):
        return
    if not (3, 11) <= sys.version_info[:2] < (3, 15):
        sys.exit(f"rummy-env needs Python 3.11 to 3.14, and this is {sys.version.split()[0]}.")
    if not PYTHON.exists() and not run("Making .venv", sys.executable, "-m", "venv", VENV):
        sys.exit("Python could not make .venv: see above.")
    if "train" in extras and sys.platform == "linux":
        install_torch_for_cpu(options)
    target = f".[{','.join(extras)}]" if extras else "."
    if not pip(f"Installing {target}", "--constraint", CONSTRAINTS, "--editable", target, *options):
        sys.exit("The install failed: see above.")
    for stamp in stamps:
        stamp.write_text(listed)


if __name__ == "__main__":
    words = sys.argv[1:]
    first_option = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    install(words[:first_option], words[first_option:])
