"""Each `evaluate` module as a static Space, which is where `evaluate.load` looks for it.

The modules of ours that a script imports go beside it. Otherwise `evaluate` would tell its users to
install a package named sightbench from an index, where that name is not ours.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path

from huggingface_hub import RepoCard
from markdown_it import MarkdownIt
from markupsafe import Markup

from sightbench.core.templating import Templates
from sightbench.core.version import VERSION
from sightbench.hub.repository import CARD, Repository, card
from sightbench.hub.wheel import licence_text, package_folders
from sightbench.metrics import catalog


def metric_repositories(namespace: str) -> list[Repository]:
    return [_repository(name, namespace) for name in catalog.folders()]


def _repository(name: str, namespace: str) -> Repository:
    repo_id, folder = f"{namespace}/{name}", catalog.folders()[name]
    scripts, libraries = standalone_script(folder / f"{name}.py")
    own = RepoCard.load(folder / CARD)
    header, body = own.data.to_dict(), own.text
    body = body.replace("import sightbench as sb", "import evaluate")
    body = body.replace(f'sb.load_metric("{name}")', f'evaluate.load("{repo_id}")')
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


_FETCH_NOTE = "\n# `evaluate` fetches only the files that this one names.\n"


def standalone_script(script: Path) -> tuple[dict[str, str], list[str]]:
    """The files by name, and the libraries that they import."""
    libraries: set[str] = set()
    needed: list[str] = []
    main = _rewritten(script, needed, libraries)
    files = {}
    for module in needed:  # It grows as the modules are read.
        files[f"{_flat(module)}.py"] = _rewritten(_source(module), needed, libraries)
    main += _FETCH_NOTE + "".join(f"from .{_flat(m)} import __doc__ as _\n" for m in sorted(needed))
    return {script.name: main, **files}, sorted(libraries - sys.stdlib_module_names)


def _flat(module: str) -> str:
    return module.replace(".", "_")


def _source(module: str) -> Path:
    path = module.replace(".", "/")
    prefix = max((prefix for prefix in package_folders() if path.startswith(f"{prefix}/")), key=len)
    return package_folders()[prefix] / f"{path.removeprefix(f'{prefix}/')}.py"


def _rewritten(path: Path, needed: list[str], libraries: set[str]) -> str:
    text = path.read_text(encoding="utf-8")
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            libraries.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (origin := node.module or ""):
            if not origin.startswith("sightbench."):
                libraries.add(origin.partition(".")[0])
                continue
            first = node.lineno - 1
            if _source(origin).is_file():
                modules = [origin]
                lines[first] = lines[first].replace(origin, f".{_flat(origin)}", 1)
            else:  # The names are modules of a package.
                modules = [f"{origin}.{alias.name}" for alias in node.names]
                names = ", ".join(
                    f"{_flat(module)} as {alias.asname or alias.name}"
                    for module, alias in zip(modules, node.names, strict=True)
                )
                rest = [""] * ((node.end_lineno or node.lineno) - node.lineno)
                statement = f"{' ' * node.col_offset}from . import {names}"
                lines[first : node.end_lineno] = [statement, *rest]
            needed += [module for module in modules if module not in needed]
    return "\n".join(lines)
