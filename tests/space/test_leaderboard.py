import dataclasses
import json
import os
import re
import shutil
import tarfile
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sightbench as sb
from sightbench.board import Details, Leaderboard, Sender, score_for_store
from sightbench.board.boards import standings
from sightbench.board.models import model_key
from sightbench.board.store import BASELINE_ROWS, Entry, Scored, Store
from sightbench.core import files
from sightbench.core.result import with_model
from sightbench.core.stats import RESAMPLES, Score
from sightbench.tracks import get_track
from tools.rows import compacted

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture(autouse=True)
def few_shipped_rows(monkeypatch, root):
    """One row, `cues`, in place of the many that every new Leaderboard would read."""
    sample = root / "tests" / "formats" / "store-1"
    rows = files.home() / "one-row"
    if not rows.exists():
        (cues,) = [entry for entry in Store(sample).contents().entries if entry.baseline]
        packed = Store(sample).submission(cues.digest).to_bytes()
        Store(rows).add(Scored(cues.digest, packed, cues.result))
    monkeypatch.setattr("sightbench.board.leaderboard.BASELINE_ROWS", rows)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def leaderboard(folder):
    return Leaderboard(Store(folder))


@pytest.fixture(scope="module")
def scored(tmp_path_factory, answers):
    tmp_path = tmp_path_factory.mktemp("answers")

    @cache
    def make(name, right=700, rows=1000):
        submission = sb.load_submission(
            answers(tmp_path / "a.csv", right, rows), "cvr", "task_size"
        )
        return score_for_store(with_model(submission, name=name), {})

    return make


def rows(board):
    return [(board.ranks.get(entry.digest), entry.name) for entry in board.entries]


def uploads(leaderboard):
    return {entry.name for entry in leaderboard.entries() if not entry.baseline}


def test_ranks_are_tiers_and_a_partial_entry_has_none(leaderboard, scored):
    for name, right in (("good", 900), ("close", 899), ("poor", 500)):
        leaderboard.add(scored(name, right))
    board = leaderboard.add(scored("partial", 1000, rows=10)).board
    assert rows(board) == [(1, "good"), (1, "close"), (3, "poor"), (None, "partial")]


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), max_size=6))
def test_tiers_kept_up_to_date_equal_those_counted_afresh(changes):
    template = with_model(Leaderboard().entries()[0].result, role="model")
    rng = np.random.default_rng(0)
    entries = []
    for number in range(12):
        draws = (number / 2 + rng.normal(size=RESAMPLES) / 2).round(1)
        score = Score.from_draws(number, draws, 10, "items")
        result = dataclasses.replace(template, scores={template.board.ranked_by: score})
        entries.append(Entry(f"{number:064x}", result))
    boards = []
    for present in changes:
        boards = standings([entries[number] for number in present], boards)
        draws = {
            entries[n].digest: next(iter(entries[n].result.scores.values())).draws for n in present
        }
        assert boards[0].ranks == {
            digest: 1 + sum((other > own).mean() > 0.975 for other in draws.values())
            for digest, own in draws.items()
        }


def test_a_board_is_rebuilt_only_when_it_changes(leaderboard, scored, folder):
    own = leaderboard.add(scored("first")).board
    (other,) = [board for board in leaderboard.boards() if board is not own]
    assert leaderboard.entries() is leaderboard.entries()
    Leaderboard(Store(folder)).add(scored("from another process", 900))
    os.utime(folder / "results", (1, 1))  # As if the clock had moved on since the first.
    assert other in leaderboard.boards() and own not in leaderboard.boards()
    assert uploads(leaderboard) == {"first", "from another process"}


def test_a_preview_gives_the_rank_and_stores_nothing(leaderboard, scored, folder):
    leaderboard.add(scored("good", 900))
    before = sorted(folder.rglob("*"))
    preview = leaderboard.preview(scored("poor", 500))
    assert (sorted(folder.rglob("*")), uploads(leaderboard)) == (before, {"good"})
    assert rows(preview.board) == rows(leaderboard.add(scored("poor", 500)).board)
    assert preview.place().startswith("rank 2 of 2")


def test_sending_twice_adds_nothing_and_the_first_sender_keeps_it(leaderboard, scored, folder):
    first = leaderboard.add(scored("same"), Sender("alice"))
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    again = leaderboard.add(scored("same"), Sender("bob"))
    assert (first.is_new, again.is_new, again.entry.submitter) == (True, False, "alice")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before
    assert abs(datetime.now(UTC) - first.entry.received) < timedelta(hours=1)


def test_the_same_name_replaces_nothing(leaderboard, scored):
    leaderboard.add(scored("net", 600), Sender("alice"))
    board = leaderboard.add(scored("net", 900), Sender("bob")).board
    assert [entry.submitter for entry in board.entries] == ["bob", "alice"]


@pytest.mark.parametrize("name", ["cues", " CUES.", "cu\u200bes", "\u0441ues", "People", "ｈuman"])  # noqa: RUF001
def test_an_upload_cannot_pass_for_a_baseline_or_for_people(leaderboard, scored, name):
    entry = leaderboard.add(scored(name), Sender("bob")).entry
    assert entry.name.endswith(" (by bob)") and not (entry.verified or entry.baseline)
    assert [each.name for each in leaderboard.entries() if each.baseline] == ["cues"]


def test_a_name_never_becomes_a_path_or_steers_a_terminal(leaderboard, scored, tmp_path):
    receipt = leaderboard.add(scored("../../escaped\x1b[2J\n\u202ex"))
    assert receipt.entry.name == "../../escaped[2J x" and "\x1b" not in receipt.message()
    assert {path.stem for path in tmp_path.rglob("*.*")} == {"store", receipt.digest}


def test_a_role_counts_only_once_a_maintainer_has_verified_it(leaderboard, folder, cli):
    claimed = leaderboard.submit(sb.run("chance", "cvr", "task_size", skip_test_gen=True))
    assert (claimed.entry.role, claimed.entry.state) == ("model", "unverified")
    assert "not a trivial row" in claimed.message()
    assert claimed.digest in claimed.board.ranks
    assert "is now verified" in cli("verify", folder, claimed.digest[:8], "--note", "rerun").stdout
    later = Leaderboard(Store(folder))
    assert not any(claimed.digest in board.ranks for board in later.boards())
    entry = later.entry(claimed.digest)
    assert (entry.role, entry.review_note) == ("trivial", "rerun")
    assert "is now unverified" in cli("verify", folder, claimed.digest, "--undo").stdout


def test_a_withdrawn_entry_stays_away_until_a_maintainer_restores_it(folder, scored, cli):
    digest = Leaderboard(Store(folder)).add(scored("copied")).digest
    cli("withdraw", folder, digest[:8], "--note", "the answer key")
    leaderboard = Leaderboard(Store(folder))
    assert not uploads(leaderboard) and leaderboard.entry(digest[:8]).withdrawn
    assert f"{digest[:12]}  withdrawn" in cli("entries", folder).stdout
    for attempt in (leaderboard.add, leaderboard.preview):
        with pytest.raises(sb.SightbenchError, match=r"withdrew .* \(the answer key\)"):
            attempt(scored("copied"))
    with pytest.raises(sb.SightbenchError, match="No entry"):
        leaderboard.submission(digest)
    cli("withdraw", folder, digest[:8], "--undo")
    assert uploads(Leaderboard(Store(folder))) == {"copied"}


def test_a_damaged_review_does_not_bring_an_entry_back(leaderboard, scored, folder):
    digest = leaderboard.add(scored("copied")).digest
    leaderboard.store.decide(digest, "withdraw")
    (folder / "reviews" / f"{digest}.json").write_text("")
    later = Leaderboard(Store(folder))
    assert not uploads(later) and list(later.damaged()) == [f"reviews/{digest}.json"]
    with pytest.raises(sb.SightbenchError, match="cannot be read"):
        later.add(scored("copied"))


def test_a_decision_needs_one_whole_match(leaderboard, scored, folder, cli):
    digest = leaderboard.add(scored("one")).digest
    for start in (digest[:7], "", "../store", "0" * 64):
        done = cli("withdraw", folder, start)
        assert done.returncode == 2 and "does not name one entry" in done.stderr
    assert not (folder / "reviews").exists()


def test_a_rerun_baseline_takes_the_place_of_the_shipped_row(leaderboard):
    (shipped,) = leaderboard.entries()
    submission = leaderboard.submission(shipped.digest)
    assert not leaderboard.submit(submission).is_new
    again = with_model(submission, revision="again")
    leaderboard.submit(again, baseline=True)
    assert [entry.digest for entry in leaderboard.entries() if entry.baseline] == [again.digest]


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[" * 10**5], ids=["empty", "binary", "nested"])
@pytest.mark.parametrize("part", ["store.json", "submissions", "receipts", "results"])
def test_one_damaged_file_costs_at_most_its_entry(leaderboard, scored, folder, part, damage):
    leaderboard.add(scored("whole"))
    victim = scored("damaged", 600)
    leaderboard.add(victim)
    path = next(folder.glob(f"{part}/{victim.digest}.*"), folder / part)
    path.write_bytes(damage)
    later = Leaderboard(Store(folder))
    assert uploads(later) == ({"whole"} if part == "results" else {"whole", "damaged"})
    later.add(victim)
    assert later.submission(victim.digest).manifest.model.name == "damaged"


@pytest.mark.parametrize("change", [{"draws": [0.5]}, {"value": "high"}, {"low": []}])
def test_a_result_of_the_wrong_shape_is_set_aside(leaderboard, scored, folder, change):
    leaderboard.add(scored("whole"))
    path = folder / "results" / f"{leaderboard.add(scored('odd', 600)).digest}.json"
    record = json.loads(path.read_text())
    record["scores"]["accuracy"] |= change
    path.write_text(json.dumps(record))
    later = Leaderboard(Store(folder))
    assert (uploads(later), list(later.damaged())) == ({"whole"}, [f"results/{path.name}"])


@pytest.mark.parametrize("writes", range(5))
def test_a_write_cut_short_shows_nothing_and_can_be_repeated(folder, scored, monkeypatch, writes):
    write, left = files.write_bytes, iter(range(writes))

    def until_the_power_fails(path, content, **options):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write(path, content, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files, "write_bytes", until_the_power_fails)
        Leaderboard(Store(folder)).add(scored("cut"))
    later = Leaderboard(Store(folder))
    assert not uploads(later) and not later.damaged() and not later.store.standing_digests()
    again = later.add(scored("cut"))
    assert again.is_new and again.secret


def test_a_refused_upload_never_goes_public_and_its_refusal_names_no_path(folder, scored, cli):
    leaderboard = Leaderboard(Store(folder))
    leaderboard.add(scored("first"))
    (folder / "results").rename(folder / "aside")
    (folder / "results").write_text("")
    with pytest.raises(sb.SightbenchError, match="nothing was stored") as refusal:
        leaderboard.add(scored("refused"))
    assert folder.parent.name not in str(refusal.value)
    (folder / "results").unlink()
    (folder / "aside").rename(folder / "results")
    assert cli("rescore", folder).stdout == "Rebuilt 1 of 1 results.\n"
    assert uploads(Leaderboard(Store(folder))) == {"first"}
    assert not list(folder.glob(f"*/{scored('refused').digest}*"))


def test_strangers_of_one_name_stay_apart_and_one_secret_joins_entries(leaderboard, scored, folder):
    first, stranger = (leaderboard.add(scored("MyModel", right)) for right in (600, 700))
    second = leaderboard.add(scored("MyModel", 800), Sender(secret=first.secret))
    keys = [model_key(each.entry) for each in (first, stranger, second)]
    assert keys[0] == keys[2] != keys[1]
    assert leaderboard.add(scored("MyModel", 600)).secret == ""
    assert not any(first.secret.encode() in path.read_bytes() for path in folder.rglob("*.*"))


@pytest.mark.parametrize("own", [Sender("alice"), Sender(secret="a" * 32)])
def test_only_its_sender_edits_replaces_or_withdraws_an_entry(leaderboard, scored, folder, own):
    old = leaderboard.add(scored("net", 600), own, {"authors": "A", "code": "http://a.org"}).digest
    for stranger in (Sender(), Sender("bob"), Sender(secret="b" * 32)):
        for attempt in (
            partial(leaderboard.edit, old, stranger, {"authors": "B"}),
            partial(leaderboard.withdraw, old, stranger),
            partial(leaderboard.add, scored("net", 900), stranger, replaces=old),
        ):
            with pytest.raises(sb.SightbenchError, match="Only its sender"):
                attempt()
    leaderboard.edit(old[:8], own, {"description": "D", "code": "", "paper": None})
    leaderboard.store.decide(old, "verify")
    assert (
        leaderboard.preview(scored("net", 900), own, replaces=old).place().startswith("rank 1 of 1")
    )
    new = leaderboard.add(scored("net", 900), own, replaces=old).entry
    assert (new.details, new.verified) == (Details(description="D", authors="A"), False)
    assert Leaderboard(Store(folder)).entry(old).withdrawal.replaced_by == new.digest
    leaderboard.withdraw(new.digest, own)
    assert not uploads(leaderboard)
    with pytest.raises(sb.SightbenchError, match="Its sender withdrew"):
        leaderboard.add(scored("net", 900), Sender("bob"))
    assert leaderboard.add(scored("net", 900), own).is_new and uploads(leaderboard) == {"net"}


def test_a_sender_cannot_undo_a_maintainers_withdrawal(leaderboard, scored):
    alice = Sender("alice")
    digest = leaderboard.add(scored("net"), alice).digest
    leaderboard.store.decide(digest, "withdraw")
    for attempt, subject in ((leaderboard.withdraw, digest), (leaderboard.add, scored("net"))):
        with pytest.raises(sb.SightbenchError, match="A maintainer withdrew"):
            attempt(subject, alice)


@pytest.mark.parametrize(
    "link",
    ["javascript:alert(1)", "data:text/html,a", "//a.org", "a.org", "https://", "http://a b"],
)
def test_a_link_is_http_or_https(leaderboard, scored, link):
    with pytest.raises(sb.SightbenchError, match="begins with https://"):
        leaderboard.add(scored("net"), details={"paper": link})
    assert not uploads(leaderboard)


@pytest.fixture
def battery(monkeypatch):
    """A maker of versions of an entry that all have the same part, and that part by itself."""
    samples = (sb.load_submission(FORMATS / f"{track}-1.sub") for track in ("cvr", "brightness"))
    whole, part = (with_model(each, name="net", role="model") for each in samples)
    monkeypatch.setattr(type(get_track("cvr")), "parts", lambda *_: [part])
    alone = score_for_store(part, {})
    return lambda revision: score_for_store(with_model(whole, revision=revision), {}), alone


def test_an_action_on_a_part_acts_on_its_entry(leaderboard, battery, folder, cli):
    (version, part), own = battery, Sender("alice")
    first = leaderboard.add(version("1"), own).entry
    assert model_key(leaderboard.entry(part.digest)) == model_key(first)
    assert leaderboard.edit(part.digest, own, {"authors": "A"}).digest == first.digest
    assert leaderboard.entry(part.digest).details.authors == "A"

    second = leaderboard.add(version("2"), own, {"authors": "B"}, part.digest)
    assert second.replaced.digest == first.digest and leaderboard.entry(first.digest).withdrawn
    shown = leaderboard.entry(part.digest)
    assert (shown.part_of, shown.withdrawn, shown.details.authors) == (second.digest, False, "B")

    assert cli("verify", folder, part.digest).stdout.startswith(second.digest[:12])
    assert Leaderboard(Store(folder)).entry(part.digest).verified
    cli("withdraw", folder, part.digest)
    later = Leaderboard(Store(folder))
    assert not uploads(later) and not later.store.standing_digests()
    with pytest.raises(sb.SightbenchError, match="A maintainer withdrew"):
        later.add(part, own)


def test_a_part_stays_while_any_entry_has_it(leaderboard, battery):
    (version, part), own = battery, Sender("alice")
    first, second = (leaderboard.add(version(each), own).digest for each in "12")
    leaderboard.withdraw(first, own)
    assert leaderboard.entry(part.digest).state == "unverified"
    leaderboard.withdraw(second, own)
    assert not uploads(leaderboard)


@pytest.mark.parametrize("order", [1, -1], ids=["before", "after"])
def test_an_entry_that_was_sent_separately_is_never_touched(leaderboard, battery, order):
    (version, part), own = battery, Sender("alice")
    for each, authors in [(part, "Alone"), (version("1"), "Whole")][::order]:
        assert leaderboard.add(each, own, {"authors": authors}).is_new
    leaderboard.edit(version("1").digest, own, {"authors": "Edited"})
    leaderboard.withdraw(version("1").digest, own)
    (entry,) = (each for each in leaderboard.entries() if not each.baseline)
    assert (entry.digest, entry.part_of, entry.details.authors) == (part.digest, None, "Alone")


def test_a_stranger_cannot_take_over_a_part_by_sending_it(leaderboard, battery):
    version, part = battery
    leaderboard.add(version("1"), Sender("alice"))
    receipt = leaderboard.add(part, Sender("bob"), {"authors": "Bob"})
    assert (receipt.is_new, receipt.entry.submitter) == (False, "alice")
    assert not receipt.entry.details.authors and "were not changed" in receipt.message()


def test_two_versions_of_an_entry_are_never_both_ranked(leaderboard, scored):
    own, (first, second, third) = Sender("alice"), (scored("net", n) for n in (600, 700, 800))
    leaderboard.add(first, own)
    for _ in range(2):  # A repeat does no harm.
        leaderboard.add(second, own, replaces=first.digest)
    for attempt in (
        partial(leaderboard.preview, third, own, replaces=first.digest),
        partial(leaderboard.add, third, own, replaces=first.digest),
        partial(leaderboard.add, first, own),
        partial(leaderboard.edit, first.digest, own, {"authors": "A"}),
        partial(leaderboard.withdraw, first.digest, own),
    ):
        with pytest.raises(sb.SightbenchError, match=f"replaced (it )?by {second.digest[:12]}"):
            attempt()
    assert list(leaderboard.add(first, own, replaces=second.digest).board.ranks) == [first.digest]
    leaderboard.withdraw(first.digest, own)
    with pytest.raises(sb.SightbenchError, match="nothing to replace"):
        leaderboard.add(third, own, replaces=first.digest)


def test_a_correction_sent_with_the_same_file_is_saved(leaderboard, scored):
    own = Sender("alice")
    leaderboard.add(scored("net"), own, {"description": "Tpyo", "authors": "A"})
    for step in (leaderboard.preview, leaderboard.add):
        receipt = step(scored("net"), own, {"description": "Typo"})
        assert receipt.outcome == "corrected"
        assert receipt.entry.details == Details(description="Typo", authors="A")
    assert leaderboard.add(scored("net"), own).outcome == "known"


def test_submit_shows_what_will_be_public_and_asks_first(cli, folder, tmp_path, monkeypatch):
    mine = with_model(sb.load_submission(FORMATS / "cvr-1.sub"), parameters={"lab_book": "p. 7"})
    mine.save(tmp_path / "mine.sub")
    shown = cli("submit", tmp_path / "mine.sub", "--to", folder, "--authors", "A lab").stderr
    assert "authors: A lab" in shown and '"lab_book": "p. 7"' in shown
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    monkeypatch.setattr("sightbench.hub.client.Server.send", lambda *_, **__: pytest.fail("Sent."))
    assert "Nothing was sent" in cli("submit", tmp_path / "mine.sub", "--to", "http://x").stderr


def test_the_commands_describe_edit_replace_and_withdraw(cli, answers, tmp_path, folder):
    def send(right, *more):
        file = answers(tmp_path / "predictions.csv", right)
        return cli("submit", file, "--track", "cvr", "--config", "task_size", "--to", folder, *more)

    def standing():
        return [entry for entry in Store(folder).contents().entries if not entry.withdrawn]

    assert "Give the model's name" in send(600).stderr
    said = send(600, "--name", "net", "--authors", "A", "--paper", "https://a.org/p").stdout
    digest, secret = re.search(r"(?s)entry is (\w+).*secret is (\w+)", said).groups()
    assert cli("edit", folder, digest, "--secret", "x" * 32, "--authors", "B").returncode == 2
    assert cli("edit", folder, digest, "--secret", secret, "--authors", "B").returncode == 0
    assert secret in send(700, "--name", "net", "--replaces", digest).stdout
    (entry,) = standing()
    assert entry.details == Details(authors="B", paper="https://a.org/p")
    assert cli("withdraw", folder, entry.digest, "--secret", secret).returncode == 0
    assert not standing()


def test_a_first_releases_store_takes_new_entries_and_keeps_its_own(scored, folder):
    def kept():
        return {path: path.read_bytes() for path in folder.glob("*/*.*")}

    shutil.copytree(FORMATS / "store-1", folder)
    before, leaderboard = kept(), Leaderboard(Store(folder))
    leaderboard.add(scored("new"))
    assert before.items() < kept().items() and uploads(leaderboard) == {"checked", "new"}
    assert json.loads((folder / "store.json").read_text()) == {"format_version": 3}
    old = next(entry for entry in leaderboard.entries() if entry.name == "checked")
    assert leaderboard.edit(old.digest, Sender("first-sender"), {"authors": "A"}).verified


def test_rescore_rebuilds_results_from_the_predictions(leaderboard, scored, folder, cli):
    digests = [leaderboard.add(scored(name, 600 + 100 * n)).digest for n, name in enumerate("abc")]
    lost, forged, _ = (folder / "results" / f"{digest}.json" for digest in digests)
    lost.unlink()
    forged.write_text(forged.read_text().replace('"value":0.7,', '"value":0.99,'))
    shutil.copy(*(folder / "submissions" / f"{digests[n]}.sub" for n in (0, 2)))
    done = cli("rescore", folder, "--json")
    rebuilt = {r["model"]: r["scores"]["accuracy"]["value"] for r in json.loads(done.stdout)}
    assert rebuilt == {"a": 0.6, "b": 0.7} and "not the submission that it is named" in done.stderr
    stored = {e.name: e.result.scores["accuracy"].value for e in Store(folder).contents().entries}
    assert stored == {"a": 0.6, "b": 0.7, "c": 0.8}


def test_rescore_fails_where_it_can_rebuild_nothing(leaderboard, folder, search_folder, cli):
    leaderboard.submit(sb.run("uniform", "search", data_dir=search_folder))
    done = cli("rescore", folder, "--json")
    assert (done.returncode, done.stdout) == (2, "") and "No result" in done.stderr
    assert len(Store(folder).contents().entries) == 1
    assert cli("rescore", folder, "--data", search_folder).stdout == "Rebuilt 1 of 1 results.\n"


@pytest.mark.parametrize("zipped", [False, True])
def test_submit_takes_a_runs_folder(cli, folder, search_folder, tmp_path, zipped):
    (run := tmp_path / "run").mkdir()
    for sample in FORMATS.glob("*-1.sub"):
        shutil.copy(sample, run)
    sent = shutil.make_archive(run, "zip", tmp_path, "run") if zipped else run
    assert cli("submit", sent, "--data-dir", search_folder, "--to", folder).returncode == 0
    tracks = {entry.track for entry in Store(folder).contents().entries}
    assert tracks == {"cvr", "brightness", "search"}


def test_a_refused_file_leaves_no_store(cli, tmp_path):
    (tmp_path / "bad.csv").write_text("id,choice\nnope,0\n")
    done = cli("submit", tmp_path / "bad.csv", "--track", "cvr", "--to", tmp_path / "store")
    assert done.returncode == 2 and "bad.csv, line 2" in done.stderr
    assert not (tmp_path / "store").exists()


def test_a_newer_store_is_refused(tmp_path):
    (tmp_path / "store.json").write_text('{"format_version": 4}')
    with pytest.raises(sb.SightbenchError, match="Upgrade"):
        Store(tmp_path)


def test_compacting_keeps_sixteen_bits(search_folder):
    whole = sb.run("blind", "search", data_dir=search_folder)
    small = compacted(whole)
    before, after = (each.tables["fixations"].select_dtypes("float32") for each in (whole, small))
    assert not before.equals(after) and compacted(small).digest == small.digest
    np.testing.assert_allclose(after, before, rtol=2**-16)


def test_the_shipped_rows_take_under_20_megabytes():
    size = sum(path.stat().st_size for path in BASELINE_ROWS.rglob("*.*"))
    assert size < 20_000_000


def test_every_shipped_result_has_its_submission():
    store = Store(BASELINE_ROWS)
    assert [entry.digest for entry in store.contents().entries] == store.digests()


def reference_folder(request, data):
    """Data that is not ours to ship, laid out as a user would have it."""
    reference, folder = request.getfixturevalue("reference"), request.getfixturevalue("tmp_path")
    if data == "original":
        with tarfile.open(reference / "cvr/original-20.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        return next(folder.iterdir())
    if data != "interiors":
        return next(p for p in (reference / "search/data").iterdir() if p.name.lower() == data)
    source = reference / "search/data"
    (folder / "center_bias").symlink_to(source / "center_bias")
    (folder / "Interiors/human_scanpaths").mkdir(parents=True)
    for path in source.glob("Interiors/*.json"):
        shutil.copy(path, folder / "Interiors")
    for path in (*source.glob("Interiors/human_scanpaths/*"), *source.glob("further_subjects/*")):
        shutil.copy(path, folder / "Interiors/human_scanpaths")
    return folder / "Interiors"


def data_of(entry):
    manifest = entry.result.manifest
    if manifest.dataset.version == "folder":
        return "original"
    return "ours" if get_track(entry.track).is_built_in(manifest.config) else manifest.config


SHIPPED = Store(BASELINE_ROWS).contents().entries


@pytest.mark.parametrize("data", sorted(set(map(data_of, SHIPPED))))
def test_the_shipped_results_follow_from_their_predictions(request, data):
    store = Store(BASELINE_ROWS)
    folder = None if data == "ours" else reference_folder(request, data)
    for entry in (entry for entry in SHIPPED if data_of(entry) == data):
        again = sb.score(store.submission(entry.digest), data_dir=folder)
        assert (again.board, again.unranked) == (entry.result.board, entry.result.unranked)
        stored = {name: score.value for name, score in entry.result.scores.items()}
        assert {name: score.value for name, score in again.scores.items()} == pytest.approx(stored)
