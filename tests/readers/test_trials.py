"""People's answers, as experiments' software writes them. The people are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightbench import SightbenchError
from sightbench.readers.trials import read_trials

ITEMS = [str(number) for number in range(1, 7)]
CODES = {"1": 1, "2": 2}
KEYS = {"left": 1, "right": 2}
TRIALS = pd.DataFrame(
    [(who, item) for who in ("ann", "bo", "cy") for item in ITEMS * 3],
    columns=["observer", "stimulus"],
).assign(chosen=np.random.default_rng(0).integers(1, 3, 54))
CLEAN = sorted(TRIALS.itertuples(index=False, name=None))


def read(source, **options):
    rows = read_trials(source, ITEMS, "chosen", CODES, **options).dropna(subset="answer")
    return sorted(rows[["participant", "item", "answer"]].itertuples(index=False, name=None))


def as_psychopy(own):
    keys = own.chosen.map({1: "left", 2: "right"})
    rows = pd.DataFrame({"id": own.stimulus, "image": "images\\" + own.stimulus + ".png"})
    rows = rows.assign(**{"key_resp.keys": keys, "key_resp.rt": 0.5, "trials.key_resp.keys": keys})
    rows = pd.concat([pd.DataFrame({"ready.keys": ["space"], "ready.rt": 3.0}), rows])
    return rows.assign(participant=own.observer.iloc[0], date="2027-01-02_10h00.00.000")


def test_a_folder_of_psychopy_files(tmp_path, capsys):
    for who, own in TRIALS.groupby("observer"):
        as_psychopy(own).to_csv(tmp_path / f"{who}_study.csv", index=False, encoding="utf-8-sig")
        (tmp_path / f"{who}_study.log").write_text("0.1\tEXP\tCreated window")
    assert read(tmp_path, keys=KEYS) == CLEAN
    assert "57 rows give 54 trials on 6 stimuli, 0 unanswered; 3 part" in capsys.readouterr().err
    assert read(sorted(tmp_path.glob("*.csv")), keys="left=1,right=2") == CLEAN
    times = read_trials(tmp_path, ITEMS, "chosen", CODES, keys=KEYS, timed=True).rt
    assert times.tolist() == [0.5] * 54
    with pytest.raises(SightbenchError, match=r"ann_study\.csv, line 3: chosen is '.*--keys"):
        read(tmp_path)
    with pytest.raises(SightbenchError, match="maps left to 0"):
        read(tmp_path, keys={"left": 0})


def test_jspsych_files_are_named_after_their_participants(tmp_path):
    welcome = {"trial_type": "html-keyboard-response", "stimulus": "<p>Hi</p>", "response": "f"}
    for who, own in TRIALS.groupby("observer"):
        rows = [welcome, {"trial_type": "survey-text", "response": {"age": "30"}}]
        shown = {"trial_type": "image-keyboard-response", "stimulus": "img/1.png"}
        rows += [shown | {"response": None}]
        rows += [
            shown | {"stimulus": f"img/{row.stimulus}.png", "response": " fj"[row.chosen]}
            for row in own.itertuples()
        ]
        (tmp_path / f"{who}.json").write_text(json.dumps(rows))
    assert read(tmp_path, keys={"f": 1, "j": 2}) == CLEAN


def test_a_spreadsheets_spellings_change_nothing():
    numbers = TRIALS.observer.map({"ann": "1", "bo": "2", "cy": "3"})
    rows = TRIALS.assign(observer=numbers + np.resize(["", ".0"], 54))
    rows = rows.assign(chosen=rows.chosen.map("{:.0E}".format))
    expected = read(TRIALS.assign(observer=numbers))
    assert read(rows.rename(columns={"chosen": "KEY_RESP.KEYS"})) == expected


def test_keys_replace_the_answers_that_they_look_like():
    rows = read_trials(TRIALS, ITEMS, "chosen", {"0": 0, "1": 1}, keys={1: 0, 2: 1})
    assert rows.answer.tolist() == (TRIALS.chosen - 1).tolist()


def test_an_observer_called_id_is_not_taken_for_a_numbered_stimulus():
    rows = TRIALS.rename(columns={"observer": "id", "stimulus": "image"})
    numbered = rows.assign(id=rows["id"].map({"ann": 1, "bo": 2, "cy": 3}))
    with pytest.raises(SightbenchError, match="both 'id' and 'image' could be the column stimulus"):
        read(numbered)
    with pytest.raises(SightbenchError, match="--column observer=id"):
        read(rows)
    assert read(rows, column={"subject": "id"}) == CLEAN


@pytest.mark.parametrize("heading", ["count", "n", "Anzahl"])
def test_counts_are_read_or_asked_about(heading):
    tally = TRIALS.value_counts().reset_index(name=heading)
    if heading == "count":
        assert read(tally) == CLEAN
    else:
        with pytest.raises(SightbenchError, match=f"--column count={heading}"):
            read(tally)
    assert read(tally, column={"count": heading}) == CLEAN


def test_a_counter_of_trials_is_no_count():
    with pytest.raises(SightbenchError, match="--column ignore=count"):
        read(TRIALS.assign(count=range(54)))
    assert read(TRIALS.assign(count=range(54)), column="ignore=count") == CLEAN


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("ann", "9", 1), "row 54: Unknown stimulus '9'"),
        (("ann", "", 1), "row 54: stimulus is empty"),
        (("ann", "1", 3), "row 54: chosen is '3'"),
        (("Ann", "1", 1), "'Ann' and 'ann' look like one"),
        (("", "1", 1), "looks like a missing value"),
    ],
)
def test_an_answer_is_never_passed_over(row, message):
    with pytest.raises(SightbenchError, match=message):
        read(pd.concat([TRIALS, pd.DataFrame([row], columns=TRIALS.columns)]))


@given(
    person=st.sampled_from(["observer", "Subject", "participant_id", "id", "vp"]),
    item=st.sampled_from(["stimulus", "image", "name", "condition"]),
    path=st.sampled_from(["{}", "{}.PNG", "images/{}.png", "C:\\lab\\{}.png"]),
    count=st.sampled_from([None, "count", "n_trials", "k"]),
    flag=st.sampled_from([None, "valid", "excluded", "is_outlier"]),
    blank=st.sampled_from([None, "", "None", "null", "NA"]),
    extra=st.sampled_from([None, "trial", "id", "response", "subj"]),
)
def test_any_layout_gives_the_clean_trials_or_a_refusal(
    person, item, path, count, flag, blank, extra
):
    rows = TRIALS.value_counts().reset_index(name=count) if count else TRIALS
    if flag:
        spoilt = rows[:9].assign(chosen=3 - rows.chosen[:9], **{flag: flag != "valid"})
        rows = pd.concat([rows.assign(**{flag: flag == "valid"}), spoilt])
    if blank is not None:
        rows = pd.concat([rows[:1].assign(chosen=blank), rows, rows[:1][["observer"]]])
    rows = rows.assign(stimulus=rows.stimulus.map(path.format, na_action="ignore"))
    rows = rows.rename(columns={"observer": person, "stimulus": item})
    if extra and extra != person:
        rows[extra] = range(1, len(rows) + 1)
    try:
        assert read(rows) == CLEAN
    except SightbenchError as error:
        assert "--column" in str(error)
        assert (
            person in ("id", "vp") or count or flag == "is_outlier" or extra not in (None, "trial")
        )


def test_counts_are_asked_about_where_each_session_has_its_own():
    sessions = TRIALS.assign(session=TRIALS.index // 12 % 2)
    tally = sessions.value_counts().reset_index(name="n_trials")
    with pytest.raises(SightbenchError, match="--column count=n_trials"):
        read(tally)
    assert read(tally, column={"count": "n_trials"}) == CLEAN
    assert read(TRIALS.assign(n_trials=18, n=[[1]] * 54)) == CLEAN
    with pytest.raises(SightbenchError, match="--column count=n_trials"):
        read(tally.assign(n_trials=tally.n_trials[1:]))


def test_practice_trials_are_asked_about():
    rows = pd.concat([TRIALS[:5].assign(phase="Practice"), TRIALS.assign(phase="main")])
    with pytest.raises(SightbenchError, match="--column excluded=phase"):
        read(rows)
    assert read(rows, column={"excluded": "phase"}) == CLEAN


@pytest.mark.parametrize(
    ("heading", "counts", "does_not"),
    [
        ("is_outlier", 0, 1),
        ("rejected", 0.0, 1.0),
        ("Invalid", "no", "YES"),
        ("include", True, False),
        ("phase", "main", "Practice"),
    ],
)
def test_a_flag_on_a_whole_file_is_asked_about(heading, counts, does_not):
    assert read(TRIALS.assign(**{heading: counts})) == CLEAN
    flagged = TRIALS.assign(**{heading: does_not})
    with pytest.raises(SightbenchError, match=f"--column excluded={heading}"):
        read(flagged)
    assert read(flagged, column={"ignore": heading}) == CLEAN


def test_a_flag_with_empty_cells_is_asked_about():
    rows = pd.concat([TRIALS.assign(outlier=np.resize(["0", ""], 54)), TRIALS.assign(outlier="1")])
    with pytest.raises(SightbenchError, match="--column excluded=outlier"):
        read(rows)
    assert read(rows, column={"excluded": "outlier"}) == CLEAN


@pytest.mark.parametrize("name", ["day2/cy.csv", "cy.ods"])
def test_no_participants_file_is_passed_over(tmp_path, name):
    (tmp_path / "day2").mkdir()
    TRIALS.to_csv(tmp_path / "all.csv")
    TRIALS.to_csv(tmp_path / name)
    with pytest.raises(SightbenchError, match=r"cy\.... looks like people's answers"):
        read(tmp_path)
    first = name.partition("/")[0]
    (tmp_path / first).rename(tmp_path / f"_{first}")
    assert read(tmp_path) == CLEAN
