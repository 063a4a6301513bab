"""A digest of a model and all that it reads, which is the same in every process."""

from __future__ import annotations

import dis
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sightbench.core import user_code
from sightbench.core.arrays import to_numpy
from sightbench.core.files import digest, read_bytes

_PLAIN = (type(None), type(...), bytes, int, float, complex, np.generic, np.dtype, range, slice)
_CLASS_PLUMBING = ("__dict__", "__weakref__", "__dataclass_fields__", "__dataclass_params__")


def fingerprint(value: Any) -> str:
    """Raises TypeError for a value whose content cannot be seen."""
    return digest(_described(value, ()))


def _described(value: Any, within: tuple[int, ...]) -> Any:
    if id(value) in within:
        return "itself"

    def each(*parts: Any) -> list[Any]:
        return [type(value).__name__, *(_described(part, (*within, id(value))) for part in parts)]

    if isinstance(value, str | os.PathLike):  # It may name the file that holds the weights.
        return [repr(value), *([digest(read_bytes(value))] if os.path.isfile(value) else [])]  # noqa: PTH113
    if isinstance(value, _PLAIN):
        return repr(value)
    if name := _library_name(value):
        return name
    if isinstance(array := to_numpy(value), np.ndarray) and not array.dtype.hasobject:
        return [str(array.dtype), array.shape, digest(array.tobytes())]
    if isinstance(value, Mapping | set | frozenset):
        return sorted(each(*(value.items() if isinstance(value, Mapping) else value)), key=repr)
    return each(*_parts(value))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, _outer_values(value)]
    if isinstance(value, type):
        own = {name: part for name, part in vars(value).items() if name not in _CLASS_PLUMBING}
        return [value.__bases__, own]
    if isinstance(value, ModuleType):
        return [{name: part for name, part in vars(value).items() if not name.startswith("__")}]
    if wrapped := getattr(value, "__wrapped__", None):
        return [wrapped]
    if hasattr(value, "__dict__") and (vars(value) or not _library_name(type(value))):
        return [type(value), vars(value)]
    raise TypeError(f"the content of a {type(value).__name__} cannot be compared")


def _library_name(value: Any) -> list[str] | None:
    """An installed module, class or function is known by its name and its package's version."""
    if isinstance(value, ModuleType):
        module, name = value.__name__, ""
    elif isinstance(value, np.ufunc):
        module, name = "numpy", value.__name__
    else:
        module, name = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "")
        is_named = inspect.getattr_static(sys.modules.get(str(module)), str(name), None) is value
        if not is_named and not (inspect.isbuiltin(value) and module):
            return None
    if user_code.is_users(module):
        return None
    package = sys.modules.get(module.partition(".")[0])
    return [module, name, str(getattr(package, "__version__", ""))]


def _outer_values(function: FunctionType) -> dict[str, Any]:
    """What it reads from outside. A list that it only appends to is a log, and changes nothing."""
    steps = list(_instructions(function.__code__))
    read = {
        step.argval
        for step, then in pairwise(steps)
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and then.argval != "append"
    }
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    outer = function.__globals__ | dict(zip(function.__code__.co_freevars, cells, strict=True))
    values = {name: outer[name] for name in read if name in outer}
    if any(step.opname == "IMPORT_NAME" for step in steps):
        values["import"] = user_code.code_digest(function)
    return values


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
