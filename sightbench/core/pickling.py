"""Sending work to a new Python process, with the user's modules as they are in this one."""

from __future__ import annotations

import enum
import inspect
import io
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np

from sightbench.core.user_code import is_users

_PLAIN = (bool, int, float, str, list, dict, set, tuple, np.ndarray, type(None))


class _Pickler(cloudpickle.Pickler):
    """It notes the modules of all the code that it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        self.modules.add(_module_of(value))
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    """An import would lose what was set after it, as in `helper.SIGN = -1`, so that goes along."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump((value, []))
    settings = [each for name in _imported(pickler.modules) for each in _settings(name)]
    body = cloudpickle.dumps((value, settings)) if settings else file.getvalue()
    finders = [finder for finder in sys.meta_path if hasattr(finder, "goes_to_workers")]
    return bytes(cloudpickle.dumps((finders, body)))


def unpack(packed: bytes) -> Any:
    _, body = cloudpickle.loads(packed)  # A finder installs itself as it is unpickled.
    value, settings = cloudpickle.loads(body)
    for module, owner, name, held in settings:
        setattr(
            getattr(import_module(module), owner) if owner else import_module(module), name, held
        )
    return value


def _module_of(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str(
        (value if inspect.isclass(value) or inspect.isfunction(value) else type(value)).__module__
    )


def _imported(names: set[str]) -> set[str]:
    """The user's modules among these and those that they hold. The new process imports them."""
    found, waiting = set(), list(names)
    while waiting:
        name = waiting.pop()
        loader = getattr(sys.modules.get(name), "__loader__", None)
        if name not in found and name != "__main__" and loader and is_users(name):
            found.add(name)
            waiting += map(_module_of, list(vars(sys.modules[name]).values()))
    return found


def _settings(module: str) -> list[tuple[str, str, str, Any]]:
    """(module, class or "", name, value) for a module's data, and its classes' plain attributes."""
    settings = []
    for name, value in list(vars(sys.modules[module]).items()):
        if (
            inspect.isclass(value)
            and value.__module__ == module
            and not issubclass(value, enum.Enum)
        ):
            own = [(k, v) for k, v in vars(value).items() if k[0] != "_" and isinstance(v, _PLAIN)]
            settings += [(module, name, *each) for each in own]
        elif not (name.startswith(("__", "@")) or _is_code(value)):
            settings.append((module, "", name, value))
    return [each for each in settings if _can_travel(each)]


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)


def _can_travel(value: object) -> bool:
    """A lock or an open file cannot, and the import makes a new one."""
    with suppress(Exception):
        return bool(cloudpickle.dumps(value))
    return False
