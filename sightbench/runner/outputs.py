"""Where a run's submissions go."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sightbench.core import files
from sightbench.core.models import ModelInfo

_LONGEST_NAME = 60
_NO_EFFECT = {"workers", "runs", "log_with", "save_every"}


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
