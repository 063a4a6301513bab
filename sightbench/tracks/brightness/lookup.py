"""Finding the stimulus that a user means."""

from __future__ import annotations

from collections.abc import Sequence

from sightbench.core.errors import SightbenchError, unknown_name
from sightbench.loaders.brightness.configs import CONFIGS, RESTORED, Item, items_of


def scored_items(config: str) -> tuple[Item, ...]:
    """A config's stimuli. Murray's come with the restored ones, which his pairs need."""
    return items_of(config) + (items_of(RESTORED) if config == "murray2020" else ())


def matches(text: str, config: str) -> list[Item]:
    """The stimuli with this id, or else those as drawn with this name, in any letter case."""
    wanted = text.casefold()
    by_id = [item for item in scored_items(config) if item.id.casefold() == wanted]
    drawn = (item for item in items_of(config) if not item.turned)
    return by_id or [item for item in drawn if item.name.casefold() == wanted]


def find(text: str, config: str, place: str) -> Item:
    found = matches(text, config)
    if len(found) > 1:
        ids = " or ".join(item.id for item in found)
        raise SightbenchError(f"{place}: {text!r} could be {ids}. Use the id.")
    if not found:
        holders = [other for other in CONFIGS if matches(text, other)]
        hint = f"The config {holders[0]} has it: give --config {holders[0]}." if holders else ""
        names = [label for item in items_of(config) for label in (item.id, item.name)]
        raise SightbenchError(f"{place}: {unknown_name(f'{config} stimulus', text, names, hint)}")
    return found[0]


def chosen_items(items: Sequence[Item], config: str, names: Sequence[str] | None) -> list[Item]:
    wanted = names and {find(name, config, "The option stimuli").id for name in names}
    return [item for item in items if not wanted or item.id in wanted]
