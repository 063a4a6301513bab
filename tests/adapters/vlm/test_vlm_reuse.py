"""Paid replies: when they are reused, and when a run stops paying."""

import hashlib
import json

import numpy as np
import pytest

import sightbench as sb
from sightbench.adapters.vlm import pictures
from sightbench.adapters.vlm.prompts import ODD_PANEL
from sightbench.adapters.vlm.served import CHECKS, ServedVlm
from sightbench.core.errors import SightbenchError


@pytest.fixture
def many():
    return np.random.default_rng(1).integers(0, 256, (30, 4, 4, 4, 3), dtype=np.uint8)


def letters(server, panels, **parameters):
    server.bodies.clear()
    scores = ServedVlm("seer", server.url, **parameters).choose(panels, "task")
    return "".join("ABCD"[row.argmax()] if row.max() > 0 else "-" for row in scores)


def test_another_model_behind_the_name_is_asked_anew_and_both_are_kept(server, panels):
    assert letters(server, panels) == "AAAAAA"
    server.model, server.answer = "seer-2026-02", lambda body: "B"
    assert letters(server, panels) == "BBBBBB" and len(server.bodies) == 6
    server.model = "seer-2026-01"
    assert letters(server, panels) == "AAAAAA" and len(server.bodies) == 1


def test_a_change_of_model_during_a_run_ends_it(server, panels):
    server.answer_in_turn("A", "A", server.completion("B") | {"model": "seer-2026-02"})
    with pytest.raises(SightbenchError, match="from 'seer-2026-01' to 'seer-2026-02'"):
        letters(server, panels)


def test_other_weights_under_the_same_name_are_noticed(server, many):
    server.model = "seer"
    assert letters(server, many[15:]) == "A" * 15
    assert letters(server, many[15:]) == "A" * 15 and len(server.bodies) == CHECKS
    server.answer = lambda body: "B"
    assert letters(server, many[:15]) == "B" * 15
    with pytest.raises(SightbenchError, match="revision=LABEL"):
        letters(server, many)  # The first 15 agree, but each earlier run is checked.
    assert letters(server, many, revision="second") == "B" * 30
    assert letters(server, many, check_replies=False) == "B" * 15 + "A" * 15


def test_replies_that_the_first_release_left_in_the_cache_are_found(
    server, panels, tmp_path, monkeypatch, replies_folder, capsys
):
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path / "cache"))
    settings = {"likelihoods": True, "max_tokens": 1024, "server": server.url}
    settings |= {"revision": None, "request": {}}
    stored = [{"text": "Based on the image, the answer is D.", "model": server.model}] * 4
    cut_off = ["ran out of tokens, which the parameter max_tokens limits"]
    stored += [stored[0] | {"model": "seer-2025-01"}, stored[0] | {"remarks": cut_off}]
    for four, reply in zip(panels, stored, strict=True):
        sheet = pictures.panel_sheet(four)
        shown = [[sheet.shape, hashlib.sha256(sheet.tobytes()).hexdigest()]]
        plain = json.dumps([settings, 1, ODD_PANEL.text, shown], sort_keys=True, separators=",:")
        key = hashlib.sha256(plain.encode()).hexdigest()
        path = tmp_path / "cache/replies/seer" / key[:2] / f"{key[:32]}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(reply))
    assert letters(server, panels) == "DDDDAA"
    assert "Reusing replies" in capsys.readouterr().err
    assert len(list(replies_folder.rglob("*.json"))) == 2


@pytest.mark.parametrize("kind", ["empty", "half said", "error", "no message"])
def test_a_run_stops_paying_for_cut_off_replies_and_keeps_the_finished(server, many, kind):
    too_few = "Could not finish the message because max_tokens or model output limit was reached."
    cut_off = {
        "empty": server.completion("", finish_reason="length"),
        "half said": server.completion("So the answer is B.", finish_reason="length"),
        "error": (400, {"error": {"message": too_few}}),
        "no message": {"model": server.model, "choices": [{"finish_reason": "length"}]},
    }[kind]
    server.answer_in_turn("C", "C", "C", cut_off)
    with pytest.raises(SightbenchError, match=r"keep being cut off.*max_tokens=65536"):
        letters(server, many, concurrency=1)
    assert len(server.bodies) == 3 + 2 + 5 and server.bodies[-1]["max_tokens"] == 16_384
    server.answer_in_turn("D")
    assert letters(server, many, max_tokens=65_536) == "CCC" + "D" * 27
    assert len(server.bodies) == 1 + 27


def test_a_lower_limit_neither_borrows_nor_loses_a_longer_reply(server, panels):
    assert letters(server, panels[:2]) == "AA"
    server.answer_in_turn(server.completion("", finish_reason="length"))
    assert letters(server, panels[:2], max_tokens=5) == "--"
    assert letters(server, panels[:2]) == "AA"


def test_a_run_with_cut_off_replies_takes_no_rank_until_they_are_finished(server):
    def run(**parameters):
        model = ServedVlm("seer", server.url, **parameters)
        return sb.run(model, "cvr", "task_color", test_size=4, skip_test_gen=True)

    server.answer_in_turn("A", *[server.completion("B", finish_reason="length")] * 3, "A")
    result = sb.score(run(concurrency=1))
    assert result.coverage.invalid == 1
    assert "1 of its 4 replies were cut off" in result.unranked
    assert run(max_tokens=20_000).manifest.model.unranked is None
