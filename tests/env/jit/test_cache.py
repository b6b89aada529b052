"""Numba's cache watches one file for each function. Ours must notice a change in any callee."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SOURCES = {
    "__init__.py": "from toy.inner import price\n",
    "prices.py": "PRICE = 20\n",
    "inner.py": (
        "from rummy_env.lowlevel import compiled\n"
        "from .prices import (\n    PRICE,\n)\n"
        "@compiled\ndef price():\n    return PRICE + 0\n"
    ),
}
OUTER = "from rummy_env.lowlevel import kernel\n{}\n@kernel\ndef total():\n    return {}()\n"
WAYS = {
    "module": ("from toy import inner", "inner.price"),
    "package": ("from toy import price", "price"),
    "relative": ("from .inner import price as cost", "cost"),
    "dotted": ("if True:\n    import toy.inner", "toy.inner.price"),
}
CALL = """
import importlib
for way in {}:
    total = importlib.import_module(f"toy.{{way}}").total
    print(total(), sum(total.stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in (SOURCES | {f"{k}.py": OUTER.format(*v) for k, v in WAYS.items()}).items():
        (tmp_path / "toy" / name).write_text(source)
    return tmp_path / "toy"


def answers_and_cache_hits(package, before="", **variables):
    """The same for every way of reaching the function."""
    command = [sys.executable, "-B", "-c", before + CALL.format(list(WAYS))]
    variables = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    printed = subprocess.check_output(command, cwd=package.parent, env=variables, text=True)
    (line,) = set(printed.splitlines())
    return line.split()


def test_the_cache_serves_unchanged_code_and_never_stale_code(package):
    def edit(name, old, new):
        """Keep the size and the date, as an installer may."""
        path, before = package / name, (package / name).stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert answers_and_cache_hits(package) == ["20", "0"]
    assert answers_and_cache_hits(package) == ["20", "1"]
    edit("inner.py", "+ 0", "+ 1")
    assert answers_and_cache_hits(package) == ["21", "0"]
    edit("prices.py", "20", "40")
    assert answers_and_cache_hits(package) == ["41", "0"]
    assert len(list(package.rglob("*.kernel"))) == len(WAYS)  # old entries are replaced
    assert answers_and_cache_hits(package, NUMBA_BOUNDSCHECK="1") == ["41", "0"]


def test_a_damaged_entry_is_a_miss_and_a_failed_save_is_ignored(package):
    full_disk = "import os\ndef fsync(_): raise OSError(28, 'No space')\nos.fsync = fsync\n"
    assert answers_and_cache_hits(package, full_disk) == ["20", "0"]
    assert answers_and_cache_hits(package) == ["20", "0"]
    harms = [lambda b: b"", lambda b: b[:40], lambda b: b[:-9], lambda b: b[:900] + b"??" + b[902:]]
    for entry, harm in zip(package.rglob("*.kernel"), harms, strict=True):
        entry.write_bytes(harm(entry.read_bytes()))
    assert answers_and_cache_hits(package) == ["20", "0"]
    assert answers_and_cache_hits(package) == ["20", "1"]


def test_our_own_kernels_are_found_again_by_the_next_process():
    program = (
        "import rummy_agents, rummy_env; tables = rummy_env.Tables(1); tables.reset(); "
        "rummy_agents.rollout(tables, 'play', ['search:rollouts=2', 'mindist'], n=1)"
    )
    for hash_seed in "12":
        variables = os.environ | {"PYTHONHASHSEED": hash_seed}
        run = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")


def test_without_the_jit_one_sentence_says_what_to_do():
    command = [sys.executable, "-m", "rummy_experiments", "tournament", "random", "--deals", "1"]
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert run.stderr == "Error: rummy-env runs only as compiled code: unset NUMBA_DISABLE_JIT.\n"


@pytest.mark.parametrize(
    "decorator", ["numba.vectorize", "numba.vectorize(['int64(int64)'])", "numba.njit"]
)
def test_an_edit_is_noticed_through_each_of_numbas_decorators(package, decorator):
    source = "import numba\n@{}\ndef cost(x):\n    return x + {}\n"
    for way in WAYS:
        (package / f"{way}.py").write_text(
            "from rummy_env.lowlevel import kernel\nfrom toy.costs import cost as price\n"
            "@kernel\ndef total():\n    return price(0)\n"
        )
    for price in ("20", "40"):
        (package / "costs.py").write_text(source.format(decorator, price))
        assert answers_and_cache_hits(package) == [price, "0"]
