"""Each `evaluate` module as a static Space, which is where `evaluate.load` looks for it.

The modules of ours that a script imports go beside it. Otherwise `evaluate` would tell its users to
install a package named sightbench from an index, where that name is not ours.
"""

from __future__ import annotations

import re
import sys
from importlib import import_module
from pathlib import Path

from huggingface_hub import RepoCard
from markdown_it import MarkdownIt
from markupsafe import Markup

from sightbench.core.templating import Templates
from sightbench.core.version import VERSION
from sightbench.hub.repository import CARD, Repository, card
from sightbench.hub.wheel import licence_text
from sightbench.metrics import catalog

_OUR_IMPORT = re.compile(r"from (sightbench[\w.]*) import (\w*)(?: as (\w+))?")
_IMPORT = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w. ]*$)", re.MULTILINE)


def metric_repositories(namespace: str) -> list[Repository]:
    return [_repository(name, namespace) for name in catalog.folders()]


def _repository(name: str, namespace: str) -> Repository:
    repo_id, folder = f"{namespace}/{name}", catalog.folders()[name]
    scripts, libraries = standalone_script(folder / f"{name}.py")
    own = RepoCard.load(folder / CARD)
    header, body = own.data.to_dict(), own.text
    body = body.replace('evaluate.load("metrics/', f'evaluate.load("{namespace}/')
    body += (
        f"\n## Licence\n\nThis metric is part of sightbench {VERSION}, under the MIT licence. It "
        f"runs without sightbench, and needs only: `pip install {' '.join(libraries)}`\n"
    )
    markdown = MarkdownIt("commonmark").enable("table")
    templates = Templates(Path(__file__).parent)
    page = templates.render("metric", title=header["title"], body=Markup(markdown.render(body)))
    files = {
        **{path: text.encode() for path, text in scripts.items()},
        "requirements.txt": "".join(f"{library}\n" for library in libraries).encode(),
        "LICENSE": licence_text(),
        "index.html": page.encode(),
        CARD: card({**header, "sdk": "static", "license": "mit"}, body),
    }
    summary = f'For evaluate.load("{repo_id}").'
    return Repository(repo_id, summary, files, sdk="static", obsolete=("sightbench_*.py",))


def standalone_script(script: Path) -> tuple[dict[str, str], list[str]]:
    """The files by name, and the libraries that they import."""
    sources, files = [(script.stem, script)], {}

    def relative(found: re.Match[str]) -> str:
        module, name, alias = found.groups()
        is_package = hasattr(import_module(module), "__path__")
        module = f"{module}.{name}" if is_package else module
        flat = module.replace(".", "_")
        if flat not in dict(sources):
            sources.append((flat, Path(str(import_module(module).__file__))))
        if is_package:
            return f"from . import {flat} as {alias or name}"
        return found[0].replace(module, f".{flat}")

    for name, path in sources:  # It grows as the modules are read.
        files[f"{name}.py"] = _OUR_IMPORT.sub(relative, path.read_text(encoding="utf-8"))
    files[script.name] += "\n# `evaluate` fetches only the files that this one names.\n"
    files[script.name] += "".join(f"from .{name} import __doc__ as _\n" for name, _ in sources[1:])
    libraries = {"".join(found) for text in files.values() for found in _IMPORT.findall(text)}
    return files, sorted(libraries - sys.stdlib_module_names)
