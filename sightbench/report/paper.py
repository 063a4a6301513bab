"""For a paper: its methods paragraph and references, and a table beside the published one."""

from __future__ import annotations

import re

import pandas as pd

from sightbench.core import files
from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.core.models import ModelInfo
from sightbench.core.references import references
from sightbench.core.stats import RESAMPLES, sample_size
from sightbench.report.columns import Column, Table
from sightbench.report.rows import Row
from sightbench.tracks import get_track

_HUB_ID = re.compile(r"([\w.-]+/[\w.-]+)( \(.*\))?")
_HUB_COMMIT = re.compile(r"[0-9a-f]{40}")
_STATED = {"read_out": "the read-out", "layers": "the layers", "prompt": "the prompt"}
_SETTINGS = {
    ("individual", "scratch"): "Individual",
    ("joint", "scratch"): "Joint",
    ("individual", "pretrained"): "SSL individual",
    ("joint", "pretrained"): "SSL joint",
}


def methods(table: Table) -> str:
    """A paragraph for each model, and then the BibTeX."""
    entries: dict[str, str] = {}
    paragraphs = []
    for name in table.names:
        own = [(column, row) for column in table.columns for row in column.rows if row.name == name]
        manifests = [seed.manifest for _, row in own for seed in row.seeds]
        versions = ", ".join(dict.fromkeys(each.package_version for each in manifests))
        revisions = ", ".join(dict.fromkeys(filter(None, (m.model.revision for m in manifests))))
        cited = _model_references(manifests[0].model)
        entries |= cited | {
            "sightbench": _entry(
                "sightbench",
                title="sightbench",
                note=f"Version {versions}",
                author="{The sightbench developers}",
            )
        }
        about = "; ".join(filter(None, [*cited, revisions and f"revision {revisions}"]))
        sentences = [
            f"We evaluated {name}{f' ({about})' * bool(about)} with sightbench {versions}."
        ]
        for column, row in own:
            manifest = row.result.manifest
            cited = references(f"{manifest.track}/{manifest.config}", *row.result.scores)
            entries |= cited
            sentences += _sentences(column, row, list(cited))
        sentences.append(f"Intervals are 95% intervals from {RESAMPLES:,} bootstrap resamples.")
        paragraphs.append(" ".join(sentences))
    return "\n\n".join([*paragraphs, *entries.values()])


def _sentences(column: Column, row: Row, keys: list[str]) -> list[str]:
    result, manifest = row.result, row.result.manifest
    track, parameters = get_track(manifest.track), manifest.model.parameters
    data = [*keys, f"data version {manifest.dataset.version}", str(result.coverage)]
    sentences = [
        f"In {track.title.lower()}, it was tested on “{result.board.title}” ({'; '.join(data)})."
    ]
    settings = [
        f"{words} {', '.join(map(str, value)) if isinstance(value, list) else f'“{value}”'}"
        for key, words in _STATED.items()
        if (value := parameters.get(key))
    ]
    settings += [f"{key.lower()}: {value}" for key, value in track.training(manifest).items()]
    sentences += [f"It ran with {'; '.join(settings)}."] * bool(settings)
    sentences += [f"Scores are means over {len(row.seeds)} seeds."] * bool(row.seeds[1:])
    for name in filter(result.scores.__contains__, column.scores):
        score, people = result.scores[name], column.human(name)
        beside = f", against {people.value:z.3f} for people" if people else ""
        sentences.append(f"Its {name} was {score} over {sample_size(score)}{beside}.")
    sentences += [f"{note.capitalize()}." for note in column.notes_on_people]
    sentences += [f"It was tuned on {manifest.model.tuned_on}."] * bool(manifest.model.tuned_on)
    return sentences + [f"The result takes no rank: {result.unranked}"] * bool(result.unranked)


def _model_references(model: ModelInfo) -> dict[str, str]:
    hub_id = _HUB_ID.fullmatch(model.name)
    if not (hub_id and _HUB_COMMIT.fullmatch(model.revision or "")):
        return references(model.name) if "/" not in model.name else {}
    key, title = files.readable_stem(hub_id[1]), hub_id[1].replace("_", r"\_")
    url = f"https://huggingface.co/{hub_id[1]}"
    return {key: _entry(key, title=f"{{{title}}}", url=url, note=f"Revision {model.revision}")}


def _entry(key: str, **fields: str) -> str:
    lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())
    return f"@misc{{{key},\n{lines}\n}}"


def laid_out(table: Table, layout: str) -> pd.DataFrame:
    layouts = {"tracks": Table.to_frame, "paper": _published_layout}
    if layout not in layouts:
        raise unknown_name("layout", layout, layouts)
    return layouts[layout](table)


def _published_layout(table: Table) -> pd.DataFrame:
    """The CVR paper's table: a row for each model, with the reported figures under it."""
    column, *others = table.columns
    first = column.first
    reported = get_track(first.manifest.track).reported(first.manifest, first.board)
    if others or first.first_score != "SES" or not reported:
        raise SightbenchError(
            "The paper's layout takes CVR results with the six regimes, all on one test set of the "
            "config all, elementary or compositions. Leave out the others, or the layout."
        )
    cells: dict[str, dict[tuple[str, str], float]] = {}
    titles = {_bare(each.name): each.name.partition(" (")[0] for each in reported}
    for row in column.rows:
        manifest = row.result.manifest
        setting = _SETTINGS.get(
            (str(manifest.protocol["training"]), str(manifest.protocol["weights"]))
        )
        if setting is None:
            raise SightbenchError(
                f"The paper has no column for how {row.name} was trained. Leave it out."
            )
        name = titles.get(_bare(manifest.model.name), manifest.model.name)
        name = row.name if (setting, "SES") in cells.get(name, ()) else name
        scores = {(setting, score): row.result.scores[score].value for score in ("SES", "AUC")}
        cells.setdefault(name, {}).update(scores)
    order = [
        *(name for title in titles.values() for name in (title, f"{title} (reported)")),
        *cells,
    ]
    for each in reported:
        setting = _SETTINGS[each.training["Training"], each.training["Weights"]]
        own = cells.setdefault(f"{titles[_bare(each.name)]} (reported)", {})
        own |= {(setting, score): value for score, value in each.scores.items()}
    headings = pd.MultiIndex.from_product(
        [_SETTINGS.values(), ["SES", "AUC"]], names=["setting", "score"]
    )
    names = pd.Index([name for name in dict.fromkeys(order) if name in cells], name="model")
    frame = pd.DataFrame(
        [[cells[name].get(at) for at in headings] for name in names], names, headings, float
    )
    notes = [note for note in column.notes if note not in column.notes_on_people]
    frame.attrs["notes"] = [
        f"Ours are on “{first.board.title}”; {'; '.join(notes)}.",
        f"SSL is MoCo-v3. Reported rows: {reported[0].source}",
    ]
    return frame


def _bare(name: str) -> str:
    """The paper's "SCL-ResNet-18" is our "scl_resnet18"."""
    return re.sub(r"[\W_]", "", name.partition(" (")[0]).lower()
