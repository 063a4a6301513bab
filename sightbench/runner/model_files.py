"""Running a user's model file, so that each sees the helper modules of its own folder."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from sightbench.core import files, user_code
from sightbench.core.errors import SightbenchError, unknown_name


class _HelperLoader(SourceFileLoader):
    def path_stats(self, path: str) -> Any:
        raise OSError("Bytecode is not reused, since it misses an edit within the same second.")


class _Helpers:
    """An import finder for one model file. Only one at a time is in `sys.meta_path`."""

    goes_to_workers = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[str] = []
        """What the model's file added to `sys.path`."""
        self._before: set[str] = set()
        self._names: set[str] = set()
        self._own: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _entered, (self.folder,)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> Any:
        if path is None:
            usual = PathFinder.find_spec(name)
            is_library = usual and usual.origin and user_code.is_library_file(usual.origin)
            if is_library or user_code.is_ours(name):
                return None
            spec = PathFinder.find_spec(name, [str(self.folder)])
            if spec and spec.origin is None and usual and usual.origin:
                return None  # A mere folder of that name hides no module.
        else:
            spec = PathFinder.find_spec(name, path) if name.split(".")[0] in self._names else None
        if spec is not None:
            self._names.add(name)
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = _HelperLoader(name, spec.loader.path)
        return spec

    def enter(self) -> None:
        for name, module in list(sys.modules.items()):
            if name != "__main__" and user_code.is_users(name) and self._hides(name, module):
                self._displaced[name] = sys.modules.pop(name)
        self._before = set(sys.modules)
        sys.modules.update(self._own)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        # The folder is for the model's own worker processes, which have no such finder.
        sys.path[:] = [*self.paths, *sys.path, str(self.folder)]

    def leave(self) -> None:
        places = [self.folder, *(Path(path).resolve() for path in self.paths)]
        for name in filter(user_code.is_users, sys.modules.keys() - self._before):
            if any(map(Path(sys.modules[name].__file__ or "").resolve().is_relative_to, places)):
                self._names.add(name)
        self._names -= _helpers_of.keys()
        self._own = {name: sys.modules.pop(name) for name in self._names & sys.modules.keys()}
        sys.modules.update(self._displaced)
        self._displaced = {}
        sys.meta_path.remove(self)
        for path in (path for path in (*self.paths, str(self.folder)) if path in sys.path):
            sys.path.remove(path)

    def _hides(self, name: str, module: ModuleType) -> bool:
        """Whether the folder has a module of this name, and the loaded one is from elsewhere."""
        top = self.folder / name.split(".")[0]
        place = Path(str(module.__file__)).resolve()
        is_here = place == top.with_suffix(".py") or place.is_relative_to(top)
        return not is_here and (top.with_suffix(".py").is_file() or (top / "__init__.py").is_file())


_helpers_of: dict[str, _Helpers] = {}


def _entered(folder: Path) -> _Helpers:
    helpers = _Helpers(folder)
    helpers.enter()
    return helpers


def use_helpers_of(module_name: str | None) -> None:
    """Make `import helper` give the helper that lies beside this model file."""
    if module_name in _helpers_of and _helpers_of[module_name] not in sys.meta_path:
        for finder in [each for each in sys.meta_path if isinstance(each, _Helpers)]:
            finder.leave()
        _helpers_of[module_name].enter()


def from_file(named: str) -> tuple[Any, str, str]:
    """What FILE.py:NAME stands for, its new module's name, and a digest of the user's code."""
    if named.endswith(".py"):
        raise SightbenchError(f"Name the model inside the file, as in {named}:MyModel.")
    location, _, attribute = named.rpartition(":")
    source = files.read_bytes(Path(location).expanduser())
    path = Path(location).expanduser().resolve()
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        raise SightbenchError(f"{location}, line {error.lineno}: {error.msg}.") from error
    name = f"_sightbench_model_{len(_helpers_of)}"
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, origin=str(path)))
    module.__file__ = str(path)
    cloudpickle.register_pickle_by_value(module)  # A worker could not import it by that name.
    _helpers_of[name] = _Helpers(path.parent)
    use_helpers_of(name)
    paths = set(sys.path)
    exec(code, vars(module))
    _helpers_of[name].paths = [each for each in sys.path if each not in paths]
    helpers = sorted(each.read_bytes() for each in user_code.files_used_by(module) - {path})
    if not hasattr(module, attribute):
        own = [key for key, each in vars(module).items() if getattr(each, "__module__", "") == name]
        raise unknown_name(f"model in {location}:", attribute, own)
    return getattr(module, attribute), name, files.digest(b"".join([source, *helpers]))[:12]
