"""Inspect puts the questions of `run --server`, and the same replies give the same score."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sightbench as sb

inspect_ai = pytest.importorskip("inspect_ai")

from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

from sightbench import inspect_tasks  # noqa: E402

CVR = {"config": "task_color", "test_size": 6, "skip_test_gen": True}
REQUESTS = {
    "cvr": CVR,
    "brightness": {"config": "illusions", "stimuli": "murray2020-simcon,domijan2015-white"},
    "search": {"images": 8},
}
FORMS = ["{}", "<think>The answer is A.</think>The answer is {}.", '{{"answer": "{}"}}', "No idea."]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "inspect"))

    def run(task, model, **options):
        [log] = inspect_ai.eval(task, model, log_dir=str(tmp_path), display="none", **options)
        assert log.status == "success", log.error
        return log

    return run


def mock(text):
    def answer(*_):
        output = ModelOutput.from_content("mockllm", text)
        output.usage = ModelUsage()  # Or Inspect would download a tokenizer to count with.
        return output

    return get_model("mockllm/model", custom_outputs=answer, memoize=False)


def as_served(server, text):
    completion = server.completion(text, index=0, finish_reason="stop")
    usage = {"prompt_tokens": 0, "completion_tokens": 1, "total_tokens": 1}
    return completion | {"id": "1", "object": "chat.completion", "created": 0, "usage": usage}


def by_the_question(body):
    number = hashlib.sha256(json.dumps(body["messages"], sort_keys=True).encode()).digest()
    options = body["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"]
    return FORMS[number[0] % len(FORMS)].format(options[number[1] % len(options)])


@pytest.mark.parametrize(("track", "examples"), [*((track, 0) for track in REQUESTS), ("cvr", 2)])
def test_a_server_gets_the_same_questions_and_the_same_score(evaluate, server, track, examples):
    def answer(body):
        return as_served(server, by_the_question(body))

    def asked():
        messages = {json.dumps(body["messages"], sort_keys=True) for body in server.bodies}
        server.bodies.clear()
        return messages

    server.answer, shown = answer, {"examples": examples} if examples else {}
    options = REQUESTS[track] | ({"samples": 20, "val_size": 1} if examples else {})
    served = sb.run(sb.load_model("seer", server=server.url, **shown), track, **options)
    questions, expected = asked(), sb.score(served)
    model = get_model("openai-api/own/seer", base_url=server.url, api_key="made-up", memoize=False)
    log = evaluate(getattr(inspect_tasks, track)(**options, **shown), model)
    assert asked() == questions
    submission = sb.load_submission(log.location)
    assert all(submission.tables[name].equals(table) for name, table in served.tables.items())
    result = sb.score(log.location)
    assert (result.scores, result.coverage) == (expected.scores, expected.coverage)
    assert result.manifest.protocol == expected.manifest.protocol
    recorded = result.manifest.model
    assert (recorded.name, recorded.revision) == ("openai-api/own/seer", server.model)
    assert "made-up" not in recorded.model_dump_json() and recorded.parameters["structured"]
    in_inspect = log.results.scores[0].metrics
    assert all(in_inspect[name].value == each.value for name, each in expected.scores.items())


def test_the_inspect_command_finds_the_tasks(server, tmp_path):
    server.answer = lambda body: as_served(server, "B")
    # Away from the clone, whose `sightbench.egg-info` hides the installation from Inspect.
    command = [Path(sys.executable).with_name("inspect"), "eval", "sightbench/cvr"]
    command += ["--model", "openai-api/own/seer", "--model-base-url", server.url]
    command += [f"-T{name}={value}" for name, value in CVR.items()]
    folders = dict.fromkeys(["XDG_DATA_HOME", "XDG_CACHE_HOME"], str(tmp_path))
    variables = os.environ | folders | {"OWN_API_KEY": "made-up", "PYTHONPATH": ""}
    subprocess.run(command, cwd=tmp_path, env=variables, check=True)
    [log] = tmp_path.glob("logs/*.eval")
    assert set(sb.load_submission(log).tables["choices"]["choice"]) == {1}


def test_the_commands_take_a_log(evaluate, cli, tmp_path):
    log = evaluate(inspect_tasks.cvr(**CVR), mock("B<end_of_turn>"))
    assert {sample.scores["answered"].answer for sample in log.samples} == {"B"}
    assert set(sb.load_submission(log.location).tables["choices"]["choice"]) == {1}
    assert "mockllm/model" in cli("score", log.location).stdout
    assert "mockllm/model" in cli("table", log.location).stdout
    assert not sb.compare(log.location, log.location).to_pandas()["difference"].any()
    sent = cli("submit", log.location, "--to", tmp_path / "store")
    assert sent.returncode == 0 and "mockllm/model" in sent.stdout, sent.stderr


@pytest.mark.parametrize(
    ("options", "message"), [({"limit": 2}, "no reply to the question"), ({"epochs": 2}, "epochs")]
)
def test_a_log_without_one_reply_to_each_question_is_refused(evaluate, options, message):
    log = evaluate(inspect_tasks.cvr(**CVR), mock("A"), **options)
    with pytest.raises(sb.SightbenchError, match=message):
        sb.score(log.location)


def test_another_file_is_refused(evaluate, tmp_path):
    (tmp_path / "half.eval").write_bytes(b"PK")
    with pytest.raises(sb.SightbenchError, match="no log of Inspect"):
        sb.score(tmp_path / "half.eval")
    with pytest.raises(sb.SightbenchError, match="no task of ours"):
        sb.score(evaluate(inspect_ai.Task(), mock("A")).location)
