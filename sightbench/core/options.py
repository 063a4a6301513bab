"""What a user asked for: a part of a track's data, and typed options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from sightbench.core.errors import SightbenchError, unknown_name


class Typed(BaseModel):
    """Immutable, checked data that refuses unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _as_texts(value: object) -> object:
    """Several values may come as one, as a sequence, or as text with commas."""
    if isinstance(value, str | Integral) and not isinstance(value, bool):
        value = str(value).split(",")
    if isinstance(value, Iterable):
        return [text for each in value if (text := str(each).strip())]
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Counts = Annotated[tuple[int, ...], BeforeValidator(_as_texts)]


class Options(Typed):
    """A track's options: keywords in Python, and `--with-dashes` flags on the command line."""

    QUICK_SUBSET: ClassVar[str]
    RUN_ONLY: ClassVar[tuple[str, ...]] = ()
    """The options that mean nothing for a plain file."""
    OUTPUT_FOLDERS: ClassVar[tuple[str, ...]] = ()

    workers: int | None = Field(None, ge=1, description="processes to use; by default, one a core")

    @field_validator("*", mode="before")
    @classmethod
    def _has_a_value(cls, value: object, info: ValidationInfo) -> object:
        """A flag that lost its value arrives as True, which pydantic would take for 1."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("it needs a value")
        return value

    def refuse(self, *names: str, purpose: str) -> None:
        """Stop where one of these options was changed and would be ignored."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise SightbenchError(f"The option {name} is for {purpose}. Leave it out.")


Checked = TypeVar("Checked", bound=BaseModel)
TrackOptions = TypeVar("TrackOptions", bound=Options)
ChosenOptions = TypeVar("ChosenOptions", bound=Options, covariant=True)


@dataclass(frozen=True)
class Selection(Generic[ChosenOptions]):
    """A config and split that exist, with the folder and the options that go with them.

    With `quick`, a run answers only the track's fixed subset, which `Options.QUICK_SUBSET` states.
    With `overwrite`, it may replace files in the folders that its options name.
    """

    config: str
    split: str
    data_dir: Path | None
    options: ChosenOptions
    quick: bool = False
    overwrite: bool = False


def checked(kind: type[Checked], values: Mapping[str, Any], what: str) -> Checked:
    """Build `kind` from a user's values. `what` names one of them, as in "model parameter"."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            raise unknown_name(what, name, kind.model_fields) from None
        if problem["type"] == "missing":
            raise SightbenchError(f"The {what} {name!r} is missing.") from None
        reason = problem["msg"].removeprefix("Value error, ")
        raise SightbenchError(
            f"The {what} {name!r} cannot be {problem['input']!r:.80}: "
            f"{reason[:1].lower()}{reason[1:].rstrip('.')}."
        ) from None
