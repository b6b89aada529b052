"""Numba's cache watches one file for each function. Ours must notice a change in any callee."""

import os
import subprocess
import sys

SOURCES = {
    "__init__.py": "",
    "prices.py": "PRICE = 20\n",
    "inner.py": (
        "from rummy_env.jit import compiled\n"
        "from toy.prices import (\n    PRICE,\n)\n"
        "@compiled\ndef price():\n    return PRICE + 0\n"
    ),
    "outer.py": (
        "from rummy_env.jit import kernel\n"
        "from toy import inner\n"
        "@kernel\ndef total():\n    return inner.price()\n"
    ),
}
CALL = "from toy.outer import total; print(total(), sum(total.stats.cache_hits.values()))"


def test_the_cache_serves_unchanged_code_and_never_stale_code(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    for name, source in SOURCES.items():
        (package / name).write_text(source)

    def answer_and_cache_hits():
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    def edit(name, old, new):
        """Keep the size and the date, as an installer may."""
        path, before = package / name, (package / name).stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert answer_and_cache_hits() == ["20", "0"]
    assert answer_and_cache_hits() == ["20", "1"]
    edit("inner.py", "+ 0", "+ 1")
    assert answer_and_cache_hits() == ["21", "0"]
    edit("prices.py", "20", "40")
    assert answer_and_cache_hits() == ["41", "0"]
