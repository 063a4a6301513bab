"""An `evaluate` script with the modules of ours that it imports, as files side by side.

Left as it is, the script would make `evaluate` tell its users to install a package named
sightbench from an index, where that name is not ours.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path

from sightbench.hub.publish.wheel import package_folders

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
