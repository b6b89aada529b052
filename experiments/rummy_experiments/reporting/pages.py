"""HTML pages, each one file that loads nothing else."""

from pathlib import Path
from typing import Any

import jinja2

from rummy_env.files import printable
from rummy_experiments.reporting.wording import INTERVALS


def render_page(template: Path, **values: Any) -> str:
    """Fill in a template, which can use those beside it and the shared ones. Text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template.name).render(INTERVALS=INTERVALS, **values)
