import json

import pytest

import sightbench as sb
from sightbench.space.leaderboard import Leaderboard, score_for_store


def test_an_entry_that_follows_more_people_is_ranked_on_the_board_s_own(reference, tmp_path):
    original, folder = reference / "search/data/Interiors", tmp_path / "Interiors"
    people = folder / "human_scanpaths"
    people.mkdir(parents=True)
    for path in [*original.iterdir(), *(original / people.name).iterdir()]:
        if path.name != people.name:
            (folder / path.relative_to(original)).symlink_to(path)
    copied = json.loads((people / "subj01_scanpaths.json").read_text())
    copied = {image: record | {"subject": "06"} for image, record in copied.items()}
    (people / "subj06_scanpaths.json").write_text(json.dumps(copied))

    submission = sb.run("uniform", "search", data_dir=folder, workers=1)
    assert sb.score(submission).board.title == "Interiors, 48 people"
    (shipped,) = (
        entry.result
        for entry in Leaderboard().entries()
        if (entry.name, entry.result.manifest.config) == ("uniform", "interiors")
    )
    ranked = score_for_store(submission, {}).result
    assert (ranked.board, ranked.unranked) == (shipped.board, None)
    assert ranked.scores["gain"].value == pytest.approx(shipped.scores["gain"].value, abs=1e-4)
