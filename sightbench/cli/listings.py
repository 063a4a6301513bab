"""What `sightbench list` prints."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sightbench.metrics import catalog as metrics
from sightbench.runner import catalog as models
from sightbench.tracks import TRACKS, all_tracks
from sightbench.views import figures_of

Groups = dict[str, list[tuple[str, str]]]


def _datasets() -> Groups:
    return {f"{track.name} datasets": list(track.configs().items()) for track in all_tracks()}


def _models() -> Groups:
    entries = {f"{track} models": list(models.built_in(track)) for track in TRACKS}
    entries["models of other packages"] = models.registered()
    return {title: [(e.name, e.summary) for e in group] for title, group in entries.items()}


def _metrics() -> Groups:
    return {"metrics": [(name, metrics.summary(name)) for name in metrics.folders()]}


def _options() -> Groups:
    def line(description: str | None, default: object) -> str:
        is_plain = default is None or default is False or default == ()
        return f"{description or ''}{'' if is_plain else f' (default: {default})'}"

    return {
        f"{track.name} options": [
            (f"--{name.replace('_', '-')}", line(field.description, field.default))
            for name, field in track.options.model_fields.items()
        ]
        for track in all_tracks()
    }


def _figures() -> Groups:
    from sightbench.report.figures import FIGURES

    groups: dict[str, Mapping[str, object]] = {
        f"{track.name} figures": figures_of(track.name) for track in all_tracks()
    }
    return {
        title: [(kind, (draw.__doc__ or "").partition("\n")[0]) for kind, draw in kinds.items()]
        for title, kinds in (groups | {"figures of several models": FIGURES}).items()
    }


LISTINGS: dict[str, Callable[[], Groups]] = {
    "datasets": _datasets,
    "models": _models,
    "metrics": _metrics,
    "options": _options,
    "figures": _figures,
}


def formatted(what: str) -> str:
    blocks = []
    for title, rows in LISTINGS[what]().items():
        if rows:
            width = max(len(name) for name, _ in rows)
            blocks.append("\n".join([f"{title}:", *(f"  {n:<{width}}  {s}" for n, s in rows)]))
    return "\n\n".join(blocks)
