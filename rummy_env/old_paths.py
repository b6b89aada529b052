"""The one table of import paths that have moved, so that old programs and pickles keep working."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A released module and its successor, or a released name and its new `module:name`.
MOVED = {
    "rummy_env.card_text": "rummy_env.text.parsing",
    "rummy_env.hints": "rummy_env.observation.blocks",
    "rummy_env.files.CsvRow": "rummy_experiments.sheets.by_name:CsvRow",
    "rummy_env.files.csv_rows": "rummy_experiments.sheets.by_name",
    "rummy_env.files.read_csv": "rummy_experiments.sheets.by_name:read_csv",
    "rummy_env.memory": "rummy_env.batch.buffers",
    "rummy_env.moves": "rummy_env.engine.events",
    "rummy_env.snapshot": "rummy_env.observation.snapshot",
    "rummy_env.standing": "rummy_env.engine.standing",
    "rummy_env.terms": "rummy_env.engine.status",
    "rummy_agents.baselines": "rummy_agents.players.baselines",
    "rummy_agents.commands": "rummy_agents.players.subprocess_bots",
    "rummy_agents.drop_models": "rummy_agents.drop.study_rules",
    "rummy_agents.drop_rules": "rummy_agents.drop.named_rules",
    "rummy_agents.expert": "rummy_agents.players.expert.heuristic",
    "rummy_agents.names": "rummy_agents.loading.names",
    "rummy_agents.onnx_policy": "rummy_agents.players.onnx_policy",
    "rummy_agents.search": "rummy_agents.players.search",
}


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def serve_old_paths(module: str) -> None:
    """Let a module hand out the submodules and the names that it has lost."""

    def moved(name: str) -> Any:
        if (path := f"{module}.{name}") not in MOVED:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, attribute = MOVED[path].partition(":")
        found = importlib.import_module(home)
        return getattr(found, attribute) if attribute else found

    vars(sys.modules[module])["__getattr__"] = moved


sys.meta_path.append(_OldModules())
