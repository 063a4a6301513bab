"""What makes two runs the same: to resume one, to pool seeds, and to name an output."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sightbench.core import files, user_code
from sightbench.core.models import ModelInfo, origin_of, parameters_of
from sightbench.core.options import Selection
from sightbench.core.version import VERSION
from sightbench.tracks.jobs import LoadedModel

_SEED_IN_A_NAME = re.compile(r"(?<![a-z])(seed[-_= ]?)\d+", re.IGNORECASE)
_LONGEST_NAME = 60
_NO_EFFECT = {"workers", "runs", "log_with", "save_every"}


def run_key(loaded: LoadedModel[Any], selection: Selection[Any], data: object) -> str:
    """The model's code and record, and the questions. A change of weights shows in the answers."""
    return files.digest(
        [
            [VERSION, type(loaded.model).__qualname__, user_code.code_digest(loaded.model)],
            [loaded.info.name, loaded.info.revision, parameters_of(loaded.model)],
            repr(loaded.declared),
            [selection.config, selection.split, selection.quick, data],
            selection.options.model_dump(mode="json", exclude={"workers"}),
        ]
    )[:32]


def is_pinned(model: Any) -> bool:
    """Whether its record settles its answers, so that a run may resume without being asked."""
    return bool(getattr(getattr(model, "_backbone", None), "pinned", origin_of(model).built_in))


def seed_group(source: str | None, parameters: Mapping[str, Any]) -> str | None:
    """Seeds are of one model if they share a source: the user's name for it, a study, or a file.

    Their other parameters have to agree too. `seed0` and `seed1` in a source are alike.
    """
    if source is None or "seed" not in parameters:
        return None
    others = {key: value for key, value in parameters.items() if key not in ("seed", "checkpoint")}
    return files.digest([_SEED_IN_A_NAME.sub(r"\1", source), others])[:12]


def default_stem(
    source: str,
    info: ModelInfo,
    name: str | None,
    words: Sequence[str | None],
    parameters: Mapping[str, Any],
    options: Mapping[str, Any],
) -> str:
    """The model's name, `words` such as its track, and a digest of whatever else sets it apart.

    `source` is what the user named: a built-in model, a Hub id, a folder or FILE.py:ClassName.
    """
    shown = name or info.name
    stem = re.sub(r"[^\w-]+", "_", shown).strip("_-")[:_LONGEST_NAME] or "unnamed"
    given = {k: str(v) for k, v in options.items() if v is not None and k not in _NO_EFFECT}
    given |= {f"--param {k}": str(v) for k, v in parameters.items() if k != "trust_remote_code"}
    given |= {word: "" for word in words if word and files.readable_stem(word) != word}
    is_named_plainly = source == info.name and not Path(source).exists()
    if given or not is_named_plainly or len(shown) > _LONGEST_NAME or (name and name != stem):
        words = [*words, files.digest([source, shown, info.revision, given])[:6]]
    return "-".join([stem, *(files.readable_stem(word) for word in words if word)])
