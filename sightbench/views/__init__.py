"""How a track is shown. Its package here may have any of these, which are found by their names.

__init__     `SCORE_IN_WORDS`, `SCORE_GROUPS` and `FIGURES_OF_DATA`, for the page
figures      `FIGURES` of results, and a `contact_sheet` of the data, in matplotlib
gallery      `gallery_of` and `galleries`: items with the entries' answers, for Explore
playground   `PLAYGROUND`: what a visitor can try by hand
starter_kit  `KITS`: the stimuli and a template, for users without Python; `for_display`: the
             trials of an experiment on people
emblem.svg   a sketch of the task
"""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sightbench.core import files
from sightbench.core.errors import SightbenchError
from sightbench.core.version import VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from sightbench.core.options import Selection
    from sightbench.core.result import Result
    from sightbench.views.gallery import Gallery, ShownEntry
    from sightbench.views.playground import Playground

_FOLDER = Path(__file__).parent
_SENDING = """
Sending it in

Save the table as CSV or xlsx. On the leaderboard's Submit tab, choose that file and type your
model's name. You see your scores before anything is stored. For a rank, answer every item.
"""


def contact_sheet(track: str, selection: Selection[Any]) -> Figure:
    if not (draw := getattr(_module(track, "figures"), "contact_sheet", None)):
        raise SightbenchError(f"The {track} track has no pictures of its data.")
    return draw(selection)


def save_map_figure(track: str, overwrite: bool, path: Path, *shown: Any) -> None:
    """What a model made of one item, drawn while it runs."""
    from sightbench.views.style import save_figure

    save_figure(_module(track, "figures").map_figure(*shown), path, overwrite)


def figures_of(track: str) -> Mapping[str, Callable[[Sequence[Result], Path | None], Figure]]:
    """Each kind of figure, the default first. It draws results, given the data folder."""
    return getattr(_module(track, "figures"), "FIGURES", {})


def gallery_of(entry: ShownEntry, data_dir: Path | None) -> Gallery | None:
    """The data that this entry answered."""
    module = _module(entry.result.manifest.track, "gallery")
    return module and module.gallery_of(entry, data_dir)


def galleries_of(
    track: str, entries: Sequence[ShownEntry], data: Mapping[str, Path]
) -> Sequence[Gallery]:
    """What visitors may browse, the richest first. `data` has a folder for some configs."""
    return module.galleries(entries, data) if (module := _module(track, "gallery")) else ()


def playground_of(track: str) -> Playground | None:
    return getattr(_module(track, "playground"), "PLAYGROUND", None)


def starter_kits(track: str) -> Mapping[str, Callable[[str], Iterator[tuple[str, bytes]]]]:
    """By config: what gives the files of a kit of stimuli and a template, with their names."""
    return getattr(_module(track, "starter_kit"), "KITS", {})


def trials_for_display(track: str, selection: Selection[Any]) -> Iterator[dict[str, Any]]:
    """Each has its id as `stimulus`, its picture as `image_file`, and further conditions."""
    if not (trials := getattr(_module(track, "starter_kit"), "for_display", None)):
        raise SightbenchError(f"The {track} track has no stimuli for a display.")
    return trials(selection)


def kit_path(track: str, config: str) -> Path:
    return files.home() / "kits" / f"{track}-{config}-{VERSION}.zip"


def write_kit(track: str, config: str) -> None:
    with files.whole_file(kit_path(track, config)) as draft, zipfile.ZipFile(draft, "w") as kit:
        for name, content in starter_kits(track)[config](config):
            ending = _SENDING.encode() if name == "README.txt" else b""
            kit.writestr(f"{track}-{config}/{name}", content + ending)


def emblem(track: str) -> str:
    """A sketch of the task for a newcomer, as SVG with its own label."""
    file = _FOLDER / track / "emblem.svg"
    return file.read_text(encoding="utf-8") if file.is_file() else ""


def score_in_words(track: str) -> str:
    """For a newcomer: the score on which the main board's models stand beside people."""
    return getattr(_package(track), "SCORE_IN_WORDS", "")


def score_groups(track: str) -> Mapping[str, tuple[str, ...]]:
    """Titles for scores that are shown apart, each with the beginnings of their names."""
    return getattr(_package(track), "SCORE_GROUPS", {})


def figures_of_data(track: str) -> Sequence[str]:
    """The kinds of figure that show the data itself, which may be a third party's."""
    return getattr(_package(track), "FIGURES_OF_DATA", ())


def _package(track: str) -> Any:
    return import_module(f"{__name__}.{track}") if (_FOLDER / track).is_dir() else None


def _module(track: str, name: str) -> Any:
    is_there = (_FOLDER / track / f"{name}.py").is_file()
    return import_module(f"{__name__}.{track}.{name}") if is_there else None
