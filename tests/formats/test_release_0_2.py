"""Files that release 0.2 wrote, and the values that it gave them. The samples are never rewritten.

The people in the experiment and in the imported dataset are simulated.
"""

import json
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import datasets
import numpy as np
import pytest

import sightbench as sb
from sightbench import brench
from sightbench.board import Leaderboard, Sender, rescored
from sightbench.board.store import Store
from sightbench.brench.run import load_output

STORE = Path(__file__).with_name("store-2")
SAMPLES = Path(__file__).with_name("release-0.2")
SECRET = "first-senders-secret-0123456789"
SUBMISSIONS = {
    "experiment.sub": ("a9775e4c1a51", {"agreement": 1, "masking_r": 0.982816}),
    "generated.sub": ("2455e290d186", {"accuracy": 0, "test_gen": 0}),
    "imported.sub": ("f509a62e2bd8", {"AUCperf": 0.291667, "AvgMM": 0.796983, "NSS": -0.167476}),
    "trained.sub": ("0c2ec32337d0", {"accuracy": 0.85, "test_gen": 0.2}),
    "study/net-962bd4/cvr.sub": ("4f4e43553b41", {"accuracy": 0.5}),
    "study/net-a5ba07/cvr.sub": ("373792037f62", {"accuracy": 0.45}),
}


def is_within(stored, loaded):
    if isinstance(stored, dict):
        return all(name in loaded and is_within(own, loaded[name]) for name, own in stored.items())
    return stored == loaded


@pytest.mark.parametrize("name", SUBMISSIONS)
def test_a_submission_keeps_its_manifest_its_digest_and_its_scores(name):
    digest, scores = SUBMISSIONS[name]
    data = (SAMPLES / name).with_suffix("")
    submission = sb.load_submission(SAMPLES / name, data_dir=data if data.is_dir() else None)
    with zipfile.ZipFile(SAMPLES / name) as archive:
        stored = json.loads(archive.read("manifest.json"))
    del stored["format_version"]
    assert is_within(stored, submission.manifest.model_dump(mode="json"))
    assert submission.digest.startswith(digest)
    result = sb.score(submission)
    assert not result.coverage.missing
    assert {key: result.scores[key].value for key in scores} == pytest.approx(scores, abs=1e-6)


def test_the_seeds_of_a_stored_study_still_pool():
    row = sb.table(SAMPLES / "study").loc["net"].droplevel(0)
    assert (row["accuracy"], row["seeds"]) == (pytest.approx(0.475), 2)


def test_a_format_2_store_opens_with_its_senders_edits_and_replacements():
    contents = Store(STORE).contents()
    assert not contents.damaged
    entries = {(e.name, e.result.manifest.config): e for e in contents.entries}
    parts = [entry for (name, _), entry in entries.items() if name == "whole"]
    assert len(parts) == 4 and all(part.is_from(Sender(secret=SECRET)) for part in parts)
    whole = entries["whole", "battery"]
    assert [part.part_of for part in parts if part is not whole] == [whole.digest] * 3
    assert {(part.details.description, part.details.paper) for part in parts} == {
        ("Corrected.", "https://example.org/paper")
    }
    first, second, regretted = (
        entries[name, "task_size"] for name in ("first version", "second version", "regretted")
    )
    assert first.withdrawal.replaced_by == second.digest
    assert (second.state, second.review_note) == ("verified", "Ran again.")
    assert (second.submitter, second.details.authors) == ("second-sender", "A lab")
    assert regretted.withdrawal.by_sender and regretted.review_note == "A mistake."


def test_a_format_2_store_rescores_and_takes_its_senders_changes(tmp_path):
    store = Store(shutil.copytree(STORE, tmp_path / "store"))
    stored = {entry.digest: entry.result for entry in store.contents().entries}
    for digest, result in rescored(store, stored, {}):
        assert result.manifest == stored[digest].manifest
        for name in {"accuracy", "agreement", "masking_r", "choice_bits"} & set(result.scores):
            assert result.scores[name].value == pytest.approx(stored[digest].scores[name].value)
    Leaderboard(store).withdraw("8731ac91be6d", Sender(secret=SECRET))
    assert [e.name for e in store.contents().entries if not e.withdrawn] == ["second version"]


def test_a_saved_experiment_has_all_its_stimuli_and_answers():
    experiment = brench.Experiment.load(SAMPLES / "experiment")
    assert sorted(experiment.names) == sorted(f"s{number}" for number in range(12))
    scores = experiment.score("highpass").scores
    values = [scores[name].value for name in ("agreement", "masking_r", "choice_bits")]
    assert values == pytest.approx([1, 0.982816, 0.08084], abs=1e-5)


def test_generating_a_cvr_folder_again_gives_the_same_bytes(cli, tmp_path):
    """A folder's ids are a digest of its files, so other bytes would orphan its predictions."""
    sizes = "--train-size", 1, "--val-size", 1, "--test-size", 2, "--test-gen-size", 1
    assert cli("generate", "--data-dir", tmp_path, "--task-idx", 2, *sizes).returncode == 0
    stored, today = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.png")}
        for folder in (SAMPLES / "generated", tmp_path)
    )
    assert len(stored) == 5 and stored == today


@pytest.mark.parametrize(
    ("track", "source", "columns"),
    [
        ("cvr", {"config": "task_size", "test_size": 2}, ["id", "label"]),
        ("brightness", {"data_dir": SAMPLES / "experiment"}, ["id", "ppd", "choices"]),
        ("search", {"data_dir": SAMPLES / "imported"}, ["id", "target_box", "scanpaths"]),
    ],
)
def test_an_export_holds_the_rows_of_today(track, source, columns, tmp_path):
    stored = datasets.load_dataset(
        str(SAMPLES / f"export-{track}"), split="test", cache_dir=tmp_path
    )
    today = sb.load_dataset(track, split="test", **source)
    assert stored.select_columns(columns)[:] == today.select_columns(columns)[:]
    pictures = "panels" if track == "cvr" else "image"
    assert np.array_equal(stored[1][pictures], today[1][pictures])


def test_a_checkpoint_gives_the_answers_of_the_run_that_made_it(root):
    pytest.importorskip("torch")
    network = f"{root}/tests/baselines/training/tiny.py:Tiny"
    model = sb.load_model(SAMPLES / "checkpoint", architecture=network)
    result = sb.score(sb.run(model, "cvr", "task_pos", test_size=20, skip_test_gen=True))
    assert result.scores["accuracy"].value == pytest.approx(0.85)


def test_a_stored_reply_is_not_paid_for_again(tmp_path, monkeypatch):
    class ChoosesA(BaseHTTPRequestHandler):
        """When the sample was stored, it chose B."""

        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            reply = {"model": "seer-2026-01", "choices": [{"message": {"content": "A"}}]}
            self.wfile.write(json.dumps({"data": [{"id": "seer"}], **reply}).encode())

        do_GET = do_POST = answer

    home = shutil.copytree(SAMPLES / "data-home", tmp_path / "home")
    monkeypatch.setenv("SIGHTBENCH_DATA_HOME", str(home))
    # Replies are filed under the server's address, so the port is the sample's.
    with HTTPServer(("127.0.0.1", 47615), ChoosesA) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        model = sb.load_model("seer", server="http://127.0.0.1:47615/v1", check_replies=False)
        answers = model.choose(np.zeros((1, 4, 16, 16, 3), np.uint8), "task_size")
        server.shutdown()
    assert answers.tolist() == [[0, 1, 0, 0]]


def test_a_saved_output_of_a_brench_model_is_read():
    output = load_output(SAMPLES / "brench-outputs" / "output.npz")
    assert output["image"].tolist() == [[1, 0], [0, 1]] and output["gain"] == 2
