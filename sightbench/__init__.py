"""Where does a vision model see as people do, and where not?

The names in `__all__` are the public interface, each imported at its first use, with the modules
`protocols`, `tasks`, `training`, `brench` and `visions`.
"""

from __future__ import annotations

from importlib import import_module

from sightbench.core.version import VERSION as __version__

TYPE_CHECKING = False  # Importing `typing` would be the slowest part of importing this package.
if TYPE_CHECKING:
    from sightbench.api import (
        compare,
        load_dataset,
        load_metric,
        load_model,
        load_submission,
        plot,
        run,
        score,
    )
    from sightbench.core.errors import SightbenchError, SightbenchWarning
    from sightbench.core.result import Result
    from sightbench.core.stats import Score
    from sightbench.core.submission import Submission
    from sightbench.report.tables import save_table
    from sightbench.tracks.comparing import Comparison

__all__ = [
    "Comparison",
    "Result",
    "Score",
    "SightbenchError",
    "SightbenchWarning",
    "Submission",
    "__version__",
    "compare",
    "load_dataset",
    "load_metric",
    "load_model",
    "load_submission",
    "plot",
    "run",
    "save_table",
    "score",
]

_OUTSIDE_API = {
    "Comparison": "tracks.comparing",
    "Result": "core.result",
    "Score": "core.stats",
    "SightbenchError": "core.errors",
    "SightbenchWarning": "core.errors",
    "Submission": "core.submission",
    "save_table": "report.tables",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_OUTSIDE_API.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return list(__all__)
