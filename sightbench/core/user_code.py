"""Telling a user's own code from libraries, and digesting it."""

from __future__ import annotations

import ast
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from sightbench.core import files


@cache
def is_library_file(path: str) -> bool:
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return not Path(path).is_absolute() or any(map(Path(path).is_relative_to, roots))


def is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "sightbench"


def is_users(module_name: str) -> bool:
    """Whether a loaded module is a script, a notebook, or a file outside the installed packages."""
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    path = inspect.getattr_static(sys.modules[module_name], "__file__", None)
    return isinstance(path, str) and not is_ours(module_name) and not is_library_file(path)


def users_parts(model: object) -> list[Any]:
    """The classes and functions in a model that are not ours. A built-in model has none."""
    own = [] if is_ours(type(model).__module__) else [type(model)]
    return list(dict.fromkeys([*own, *_parts(model, set())]))


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    code = value if inspect.isfunction(value) or inspect.isclass(value) else type(value)
    inside: list[Any] = []
    if is_users(str(code.__module__)):
        yield code
    elif isinstance(value, partial):
        inside = [value.func, *value.args, *value.keywords.values()]
    elif inspect.ismethod(value):
        inside = [value.__self__]
    elif isinstance(value, list | tuple | dict):
        inside = list(value.values() if isinstance(value, dict) else value)
    if code is not value and (is_ours(code.__module__) or is_users(code.__module__)):
        inside += getattr(value, "__dict__", {}).values()
    for each in inside:
        yield from _parts(each, seen)


def code_digest(model: object) -> str:
    """Changes with the user's code in a model, and with any of their modules that it imports."""
    parts = [kind for part in users_parts(model) for kind in getattr(part, "__mro__", [part])]
    parts = [
        part for part in parts if part.__module__ != "builtins" and not is_ours(part.__module__)
    ]
    modules = [sys.modules[part.__module__] for part in parts if part.__module__ in sys.modules]
    paths = {path for module in modules for path in files_used_by(module)}
    # A notebook has no file, so the functions of its cells stand for it.
    cells = [
        *(m for m in modules if not _file_of(m)),
        *(p for p in parts if is_users(p.__module__)),
    ]
    compiled = {files.digest(_instructions(code)) for cell in cells for code in _code_in(cell)}
    return files.digest(
        [sorted(files.digest(path.read_bytes()) for path in paths), sorted(compiled)]
    )


def _file_of(module: ModuleType) -> Path | None:
    path = Path(vars(module).get("__file__") or "")
    return path if path.is_file() else None


def files_used_by(module: ModuleType) -> set[Path]:
    """Its own file, and the user's files that it has imported or may import inside a function."""
    own = _file_of(module)
    if not is_users(module.__name__):
        return {own} if own else set()
    names = {
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in vars(module).values()
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
    }
    held = [sys.modules[name] for name in names if name in sys.modules and is_users(name)]
    waiting = [path for each in [module, *held] if (path := _file_of(each))]
    roots = [*([own.parent] if own else []), *(Path(entry).absolute() for entry in sys.path)]
    roots = [root for root in roots if not is_library_file(str(root))]
    found = set()
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_files(path, roots)
    return found


def _imported_files(path: Path, roots: list[Path]) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):  # A compiled extension has no source.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                bases, names = roots, [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                bases = list(path.parents[node.level - 1 : node.level]) if node.level else roots
                names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            else:
                continue
            for words in (name.split(".") for name in names if not is_ours(name)):
                stems = [b.joinpath(*words[: n + 1]) for b in bases for n in range(len(words))]
                sources = [
                    s for stem in stems for s in (stem.with_suffix(".py"), stem / "__init__.py")
                ]
                yield from filter(Path.is_file, sources)


def _code_in(holder: Any) -> Iterator[CodeType]:
    if inspect.isfunction(holder):
        yield holder.__code__
        return
    name = holder.__name__ if inspect.ismodule(holder) else holder.__module__
    for value in list(vars(holder).values()):
        is_code = inspect.isfunction(value) or (inspect.isclass(value) and inspect.ismodule(holder))
        if is_code and value.__module__ == name:
            yield from _code_in(value)


def _instructions(code: CodeType) -> list[Any]:
    def constant(value: Any) -> Any:
        if isinstance(value, frozenset):
            return sorted(map(repr, value))
        return _instructions(value) if isinstance(value, CodeType) else repr(value)

    return [code.co_code.hex(), code.co_names, [constant(value) for value in code.co_consts]]
