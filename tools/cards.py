"""Write the dataset cards in loaders/: python -m tools.cards"""

from __future__ import annotations

from pathlib import Path

from sightbench.hub.filesystem import path_of
from sightbench.tracks import TRACKS, get_track

LOADERS = Path(__file__).parents[1] / "loaders"
_NOTE = (
    "In a clone where sightbench is installed, the rows are made at first use, and then cached.\n"
    "`datasets` makes every split of a config, unless you give `streaming=True`, and refuses to\n"
    "make any under `HF_HUB_OFFLINE=1`. `sightbench.load_dataset` has neither limit."
)


def card_of(name: str) -> str:
    track = get_track(name)
    configs = sorted(
        filter(track.is_built_in, track.configs()), key=lambda each: each != track.default_config
    )
    paths = {
        config: {s: f"sightbench://{path_of(name, config, s)}" for s in track.splits_of(config)}
        for config in configs
    }
    card = track.card(track.select(configs[0]))
    return card.text(paths, {}, f"loaders/{name}", _NOTE, metrics="metrics")


if __name__ == "__main__":
    for name in TRACKS:
        (LOADERS / name / "README.md").write_text(card_of(name), encoding="utf-8")
