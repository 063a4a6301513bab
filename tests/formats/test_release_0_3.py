"""Files in the formats that release 0.3 added. The samples are never rewritten."""

from pathlib import Path

from sightbench.board.store import Store


def test_a_format_3_store_tells_parts_from_an_entry_that_was_sent_by_itself():
    contents = Store(Path(__file__).with_name("store-3")).contents()
    assert not contents.damaged
    assert {
        entry.result.manifest.config: (bool(entry.part_of), entry.state, entry.details.description)
        for entry in contents.entries
    } == {
        "battery": (False, "withdrawn", "The whole battery."),
        "betz2015": (True, "withdrawn", "The whole battery."),
        "illusion_game": (True, "withdrawn", "The whole battery."),
        "illusions": (False, "unverified", "Sent by itself."),
    }
