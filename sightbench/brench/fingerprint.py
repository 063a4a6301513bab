"""A digest of a model function and its arguments that is the same in every process."""

from __future__ import annotations

import dis
import os
from collections.abc import Iterator, Mapping
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sightbench.core.files import digest

_PLAIN = (type(None), type(...), str, bytes, int, float, complex, np.generic, range, slice)
_FIXED = (*_PLAIN, os.PathLike, tuple, frozenset, np.ndarray, FunctionType, partial)
_NAMED = (type, ModuleType, BuiltinFunctionType, np.ufunc)


def fingerprint(value: Any) -> str:
    """Raises TypeError for a value whose content cannot be seen."""
    return digest(_described(value, ()))


def _described(value: Any, within: tuple[int, ...]) -> Any:
    if id(value) in within:
        return "itself"

    def each(*parts: Any) -> list[Any]:
        return [type(value).__name__, *(_described(part, (*within, id(value))) for part in parts)]

    if isinstance(value, (*_PLAIN, os.PathLike)):
        return repr(value)
    if isinstance(value, _NAMED):
        return [getattr(value, "__module__", None), value.__name__]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, digest(value.tobytes())]
    if isinstance(value, list | tuple):
        return each(*value)
    if isinstance(value, Mapping | set | frozenset):
        return sorted(each(*(value.items() if isinstance(value, Mapping) else value)), key=repr)
    if isinstance(value, partial):
        return each(value.func, value.args, value.keywords)
    if isinstance(value, MethodType):
        return each(value.__func__, value.__self__)
    if isinstance(value, CodeType):
        return each(value.co_code, value.co_consts, value.co_names)
    if isinstance(value, FunctionType):
        return each(value.__code__, value.__defaults__, value.__kwdefaults__, _constants(value))
    if getattr(value, "__dict__", None) or (callable(value) and hasattr(value, "__dict__")):
        methods = [part for part in vars(type(value)).values() if isinstance(part, FunctionType)]
        return each(vars(value), [method.__code__ for method in methods])
    raise TypeError(f"the content of a {type(value).__name__} cannot be compared")


def _constants(function: FunctionType) -> dict[str, Any]:
    """The outer numbers, arrays and functions that a function reads and does not assign."""
    instructions = list(_instructions(function.__code__))
    assigned = {op.argval for op in instructions if op.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    read = {op.argval for op in instructions if op.opname == "LOAD_GLOBAL"}
    outer = {name: value for name, value in function.__globals__.items() if name in read}
    for name, value in outer.items():
        # A library's own helpers would draw in the whole library.
        if isinstance(value, FunctionType) and value.__module__ != function.__module__:
            outer[name] = value.__code__
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    outer |= dict(zip(function.__code__.co_freevars, cells, strict=True))
    return {
        name: value
        for name, value in outer.items()
        if name not in assigned and isinstance(value, (*_FIXED, CodeType))
    }


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
