import json
import zipfile
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import ndimage

import sightbench as sb
from sightbench.adapters.vlm import connection, pictures
from sightbench.adapters.vlm.prompts import ODD_PANEL
from sightbench.adapters.vlm.served import ServedVlm
from sightbench.core.errors import SightbenchError

KEY = "sk-made-up-0123456789"
FEW = {"val_size": 1, "test_size": 1, "test_gen_size": 1}
CVR = ["--track", "cvr", "--config", "task_color", "--test-size", 12, "--skip-test-gen"]


def refusal(status, message, **more):
    return status, {"error": {"message": message, **more}}


def odd_colour(sheet):
    """Solves task_color from the picture, by the places that the prompt gives the letters."""
    quarters = [q for half in np.split(sheet / 1.0, 2) for q in np.split(half, 2, axis=1)]
    tints = np.array([(q - q.mean(axis=2, keepdims=True)).sum(axis=(0, 1)) for q in quarters])
    tints /= np.linalg.norm(tints, axis=1, keepdims=True)
    return "ABCD"[(tints @ tints.sum(axis=0)).argmin()]


def darker_border(stimulus, locator):
    """Sees simultaneous contrast, in the regions that the prompt calls red and blue."""
    tint, borders = locator[..., 0].astype(int) - locator[..., 2], []
    for coloured in (tint > 150, tint < -150):
        region = ndimage.maximum_filter(ndimage.minimum_filter(coloured, 7), 7)  # Not the letter.
        borders.append(stimulus[ndimage.maximum_filter(region, 3) & ~region].mean())
    return "AB"[np.argmin(borders)]


def test_the_command_runs_two_tracks_and_a_model_that_sees_scores_as_it_should(
    cli, server, tmp_path
):
    def answer(body):
        shown = server.pictures(body)
        return odd_colour(*shown) if len(shown) == 1 else darker_border(*shown)

    server.answer = answer
    stimuli = ["domijan2015-white", "murray2020-simcon", "murray2020-simcon-turned"]
    for options, questions in (
        (CVR, 12),
        (["--track", "brightness", "--config", "illusions", "--stimuli", *stimuli], 6),
    ):
        out = tmp_path / "out" / f"{options[1]}.sub"
        done = cli("run", "seer", "--server", server.url, *options, "--out", out)
        assert done.returncode == 0 and f"asked {questions} questions" in done.stderr, done.stderr
    cvr, brightness = (sb.score(tmp_path / "out" / f"{t}.sub") for t in ("cvr", "brightness"))
    assert cvr.scores["accuracy"].value == 1
    assert (brightness.scores["contrast"].value, brightness.scores["assimilation"].value) == (1, 0)
    model = cvr.manifest.model
    assert (model.name, model.revision, model.notes) == ("seer", "seer-2026-01", ())
    assert model.parameters["prompts"] == {"cvr": {"version": 1, "text": ODD_PANEL.text}}
    assert model.parameters["replies"] == {"likelihoods": 0, "text": 12, "invalid": 0}
    assert brightness.manifest.model.parameters["replies"]["text"] == 6
    assert len(server.bodies) == 18 and set(server.keys) == {None}


def test_a_model_that_finds_the_largest_circle_names_its_quadrant(server):
    def answer(body):
        if "Find the largest circle" not in body["messages"][0]["content"][-1]["text"]:
            return "I see no such digit." if len(server.bodies) > 1 else "A"
        ink = 255 - server.pictures(body)[0].min(axis=2)
        discs, count = ndimage.label(ink > 127)
        largest = ndimage.sum(ink, discs, range(1, count + 1)).argmax() + 1
        row, column = ndimage.center_of_mass(discs == largest)
        return "ABCD"[2 * (row > 200) + (column > 200)]

    server.answer = answer
    result = sb.score(sb.run(ServedVlm("seer", server.url), "search", "burden2025", images=54))
    circles = sum("circle" in json.dumps(body) for body in server.bodies)
    guessed = "circle" not in json.dumps(server.bodies[0])
    assert len(server.bodies) == 54 and 0 < circles == 54 - result.coverage.invalid - guessed
    assert round(54 * result.scores["accuracy"].value) - circles in {0, guessed}


def test_an_interrupted_run_resumes_and_shows_every_reply_that_was_no_answer(cli, server, tmp_path):
    command = ["run", "seer", "--server", server.url, *CVR, "--param", "concurrency=1"]
    command += ["--out", tmp_path / "a.sub"]
    server.answer_in_turn("I cannot tell.", "I cannot tell.", "", "B", "B", refusal(503, "Down"))
    failed = cli(*command)
    assert failed.returncode == 2 and "503" in failed.stderr and "kept" in failed.stderr
    server.bodies.clear()
    server.answer_in_turn("C")
    done = cli(*command)
    assert len(server.bodies) == 1 + 12 - 5  # One more, to learn which model the server has.
    assert "Reusing replies" in done.stderr and "5 of 12 replies were reused" in done.stderr
    shown = "3 of 12 replies were no answer: 2 × 'I cannot tell.'; 1 × (empty)."
    assert shown in " ".join(done.stdout.split())
    result = sb.score(tmp_path / "a.sub")
    assert (result.coverage.invalid, result.scores["accuracy"].n) == (3, 12)
    assert cli(*command).returncode == 0 and len(server.bodies) == 2 + 12 - 5
    assert sb.score(tmp_path / "a.sub").manifest.model == result.manifest.model


def test_the_key_is_sent_and_is_written_nowhere(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    command = ["run", "seer", "--server", server.url, *CVR, "--out", tmp_path / "a.sub"]
    command += ["--param", "key_variable=MY_KEY"]
    server.answer_in_turn(refusal(401, f"Incorrect API key provided: {KEY}"))
    failed = cli(*command)
    assert failed.returncode == 2 and "refuses the key in MY_KEY" in failed.stderr
    assert len(server.bodies) == 1
    server.answer_in_turn(f"You sent {KEY}", "A")
    done = cli(*command)
    assert "<key>" in done.stdout and set(server.keys) == {f"Bearer {KEY}"}
    with zipfile.ZipFile(tmp_path / "a.sub") as archive:
        written = [archive.read(name) for name in archive.namelist()]
    written += [path.read_bytes() for path in tmp_path.rglob("*.json")]
    assert len(written) > 12 and not any(KEY.encode() in content for content in written)
    assert KEY not in failed.stderr + done.stdout + done.stderr


def test_no_openai_variable_reaches_another_server_unless_it_is_named(
    start_server, panels, monkeypatch
):
    server, other = start_server(), start_server()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: secret-own\nX-Team: secret-team")
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    ServedVlm("seer", server.url).choose(panels[:1], "task")
    assert set(server.keys) == {None} and "secret" not in "".join(server.headers)
    ServedVlm("seer", server.url, key_variable="OPENAI_API_KEY").choose(panels[:1], "task")
    assert server.keys[-1] == "Bearer secret-API_KEY" and server.headers[-1].count("secret") == 1
    assert not other.keys


@pytest.mark.parametrize(
    ("address", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://host.example/api.openai.com", False),
    ],
)
def test_the_key_is_picked_up_only_for_openai(monkeypatch, address, is_openai):
    """Nothing is sent."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert connection.Connection(address, None, 1).key == (KEY if is_openai else "")


def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for mistake in (
        {"server": server.url.replace("//", f"//me:{KEY}@")},
        {"server": f"{server.url}?key={KEY}"},
        {"server": f"{server.url}/{KEY}"},
        {"server": KEY},
        {"key_variable": KEY},
        {"request": {"api_key": KEY}},
    ):
        with pytest.raises(SightbenchError) as raised:
            ServedVlm("seer", **{"server": server.url, "key_variable": "OPENAI_API_KEY"} | mistake)
        assert KEY not in str(raised.value)
    assert not server.keys


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_not_followed(start_server, panels, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    named, other = start_server(), start_server()
    named.answer_in_turn((status, "", {"Location": f"{other.url}/chat/completions"}))
    with pytest.raises(SightbenchError, match=f"redirects to '{other.url}"):
        ServedVlm("seer", named.url, key_variable="OPENAI_API_KEY").choose(panels, "task")
    assert not other.keys


def test_likelihoods_come_from_the_token_that_gives_the_answer(server, panels):
    letter = (" B", {" B": 0.3, " C": 0.2, "C": 0.2, " A": 0.1, " The": 0.2})
    start = ("Answer:", {"Answer:": 0.9, "D": 0.1})
    server.answer_in_turn(server.completion("Answer: B", [start, letter]))
    model = ServedVlm("seer", server.url)
    assert model.choose(panels[:1], "task")[0] == pytest.approx([1 / 8, 3 / 8, 4 / 8, 0])
    assert model.parameters["replies"]["likelihoods"] == 1
    by_text = ServedVlm("seer", server.url, likelihoods=False)
    assert by_text.choose(panels[:1], "task").tolist() == [[0, 1, 0, 0]]
    assert "logprobs" not in server.bodies[-1]


def test_likelihoods_make_no_answer_out_of_a_refusal(server, panels):
    tokens = [("A", {"A": 0.9, "B": 0.1}), (" pity", {" pity": 1})]
    server.answer_in_turn(
        server.completion("A pity", tokens),
        server.completion(None, finish_reason="length"),
        refusal(400, "Filtered", code="content_filter"),
    )
    model = ServedVlm("seer", server.url, max_tokens=99)
    assert np.isneginf(model.choose(panels[:3], "task")).all()
    assert "content_filter" in model.notes[0] and "max_tokens" in model.notes[1]


def test_a_liking_for_a_letter_cancels_and_one_bad_reply_spoils_a_judgement(server, targets):
    def judged(name, *answers):
        server.answer_in_turn(*answers)
        return ServedVlm(name, server.url).judge(*targets)

    def leaning(share):
        return server.completion("A", [("A", {"A": share, "B": 1 - share})])

    assert judged("first", "A", "B") == 1
    assert judged("second", "B", "A") == -1
    assert judged("letter", "A", "A") == 0
    assert judged("same leaning", leaning(0.7), leaning(0.7)) == 0
    assert judged("more leaning", leaning(0.7), leaning(0.9)) == pytest.approx(-0.2)
    assert judged("evasive", "A", "They are the same.") is None


@pytest.mark.parametrize(
    ("rejected", "names_it"),
    [
        (["max_tokens", "temperature", "logprobs"], True),
        (["response_format", "max_tokens", "max_completion_tokens"], True),
        (["logprobs"], False),
        (["response_format"], False),
        (["response_format", "logprobs"], False),
    ],
)
def test_only_the_fields_that_the_server_rejects_are_left_out(server, panels, rejected, names_it):
    def answer(body):
        for field in rejected:
            if field in body:
                return refusal(400, f"Unsupported parameter: {field}" if names_it else "Bad")
        return "D"

    server.answer = answer
    model = ServedVlm("seer", server.url, request={"seed": 1})
    assert model.choose(panels, "task").argmax(axis=1).tolist() == [3] * 6
    assert len(server.bodies) <= 6 + 3 and server.bodies[-1]["seed"] == 1
    limit = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
    wanted = {limit, "temperature", "logprobs", "response_format"}
    assert wanted & server.bodies[-1].keys() == wanted - set(rejected)
    assert any("sampled" in note for note in model.notes) == ("temperature" in rejected)
    assert model.parameters["structured_requests"] == (0 if "response_format" in rejected else 6)


def test_a_token_limit_that_the_user_set_is_never_dropped(server, panels):
    server.answer_in_turn(refusal(400, "max_tokens is too large"))
    with pytest.raises(SightbenchError, match="too large"):
        ServedVlm("seer", server.url, max_tokens=99_000).choose(panels, "task")
    assert all(99_000 in body.values() for body in server.bodies)


def test_structured_output_is_asked_for_and_read(server, panels):
    tokens = [('{"answer', {'{"answer': 1}), ('":"', {'":"': 1}), ("C", {"C": 0.75, "A": 0.25})]
    server.answer_in_turn(server.completion('{"answer":"C"}', tokens))
    scores = ServedVlm("seer", server.url).choose(panels[:1], "task")
    assert scores[0] == pytest.approx([0.25, 0, 0.75, 0])
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == list("ABCD")
    ServedVlm("seer", server.url, structured=False).choose(panels[:1], "task")
    assert "response_format" not in server.bodies[-1]


@pytest.mark.parametrize(
    "trouble",
    [
        refusal(429, "Slow down"),
        (502, "<html>Bad gateway</html>"),
        (200, {"error": {"message": "Busy", "code": 429}}),
        (200, '{"choices"', {"Content-Length": 500}),
        None,
    ],
)
def test_passing_trouble_is_tried_again(server, panels, trouble):
    server.answer_in_turn(trouble, trouble, "B")
    assert ServedVlm("seer", server.url).choose(panels[:1], "task").argmax() == 1
    assert len(server.bodies) == 3


def test_answers_keep_their_order_and_the_cache_its_questions(server, panels, replies_folder):
    panels[:, 0, 0, 0, 0] = expected = [3, 1, 0, 2, 1, 3]
    server.answer = lambda body: "ABCD"[server.pictures(body)[0][32, 32, 0]]

    def asked(name="seer", address=server.url, **parameters):
        server.bodies.clear()
        scores = ServedVlm(name, address, **parameters).choose(panels, "task")
        assert scores.argmax(axis=1).tolist() == expected
        return len(server.bodies)

    assert asked() == 6
    assert asked(address=server.url.removesuffix("/v1"), concurrency=1, timeout_s=9) == 1
    assert asked(address=f"{server.url}/chat/completions") == 1
    for damage in (b'{"te', b"", b"\xff", b"[]", b'{"text": "A", "likelihoods": {"A": -1}}'):
        for path in replies_folder.rglob("*.json"):
            path.write_bytes(damage)
        assert asked() == 6
    panels[2, 3, 5, 5] += 1
    assert asked() == 2
    assert [asked("other"), asked(revision=2), asked(max_tokens=9)] == [6, 6, 6]


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("seer", refusal(401, "Unauthorized"), "needs a key.*key_variable"),
        ("sear", refusal(404, "No such model"), "Unknown model.*Did you mean 'seer'"),
        ("seer", refusal(400, "seer is not a multimodal model"), "does not take these images"),
        ("seer", refusal(500, "image input is not supported"), "does not take these images"),
        ("seer", refusal(400, "At most 1 image(s) may be provided"), "one image a request"),
        ("seer", refusal(429, "Pay", code="insufficient_quota"), "no credit"),
        ("seer", (429, "", {"Retry-After": 7200}), "Retry-After: 7200"),
        (
            "seer",
            (200, "<html>Welcome</html>", {"Content-Type": "text/html"}),
            "no chat completion",
        ),
        ("seer", (200, {"choices": []}), "no chat completion"),
        ("seer", refusal(400, "The prompt is too long"), "refused.*too long"),
    ],
)
def test_a_lasting_failure_is_explained_at_once_and_not_cached(
    server, targets, replies_folder, name, answer, message
):
    server.answer_in_turn(answer)
    with pytest.raises(SightbenchError, match=message):
        ServedVlm(name, server.url).judge(*targets)
    assert len(server.bodies) <= (4 if answer[0] == 400 else 1) and not replies_folder.exists()


def test_a_wrong_path_and_a_stopped_server_are_explained(server, panels):
    with pytest.raises(SightbenchError, match="ends in /v1"):
        ServedVlm("seer", server.url.replace("v1", "api")).choose(panels, "task")
    server.shutdown()
    server.server_close()
    with pytest.raises(SightbenchError, match="cannot be reached"):
        ServedVlm("seer", server.url).choose(panels, "task")


@pytest.mark.parametrize(
    "mistake", [{"concurrency": 0}, {"max_tokens": "many"}, {"request": {"stream": True}}]
)
def test_a_bad_parameter_is_named(server, mistake):
    with pytest.raises(SightbenchError, match=next(iter(mistake))):
        ServedVlm("seer", server.url, **mistake)


def test_examples_are_the_tasks_own_and_the_entry_counts_them(server, capsys):
    server.answer = lambda body: odd_colour(server.pictures(body)[-1])
    sizes = {"samples": [20], "val_size": 1, "test_size": 3, "skip_test_gen": True}
    assert not hasattr(ServedVlm("seer", server.url), "fit")
    submission = sb.run(ServedVlm("seer", server.url, examples=2), "cvr", "task_color", **sizes)
    assert "3 questions, each with 2 examples" in capsys.readouterr().err
    train = sb.load_dataset("cvr", "task_color", split="train", train_size=20, **FEW)
    for body in server.bodies:
        for number, shown in enumerate(server.pictures(body)[:2]):
            assert np.array_equal(shown, pictures.panel_sheet(np.array(train[number]["panels"])))
            said = body["messages"][0]["content"][2 * number + 1]["text"]
            assert said.endswith(f"is {odd_colour(shown)}.")
    model = submission.manifest.model
    assert (model.parameters["examples"], model.parameters["replies"]["text"]) == (2, 3)
    assert "first 2 of" in model.notes[0] and model.revision == "seer-2026-01"
    assert sb.score(submission).scores["accuracy"].value == 1
    with pytest.raises(SightbenchError, match="examples is 21, but this run has 20"):
        sb.run(ServedVlm("seer", server.url, examples=21), "cvr", "task_color", **sizes)


def test_it_needs_no_torch(server, python):
    code = """
import json, sys, numpy as np, sightbench as sb
sys.modules.update(torch=None, transformers=None, timm=None, psutil=None)
model = sb.load_model("org/seer", server=sys.argv[1])
print(json.dumps(model.choose(np.zeros((1, 4, 8, 8, 3), np.uint8), "task").tolist()))
"""
    assert json.loads(python(code, server.url)) == [[1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"content": None, "reasoning_content": '{"answer": "B"}'}, [0, 1, 0, 0]),
        ({"content": "B<end_of_turn>", "reasoning_content": '{"answer": "A"}'}, [0, 1, 0, 0]),
        ({"content": "<|channel>thought\nThe answer is A.<channel|>B"}, [0, 1, 0, 0]),
        ({"content": [{"type": "reasoning", "text": "Answer: A\n"}, {"text": "B"}]}, [0, 1, 0, 0]),
        ({"content": "", "reasoning": "The answer is A."}, [-np.inf] * 4),
    ],
)
def test_only_what_the_model_answers_is_read(server, panels, message, expected):
    server.answer_in_turn({"choices": [{"finish_reason": "stop", "message": message}]})
    assert ServedVlm("seer", server.url).choose(panels[:1], "task").tolist() == [expected]


def test_likelihoods_are_not_taken_from_a_thought(server, panels):
    marks = [(mark, {mark: 1}) for mark in ("<think>", "</think>")]
    tokens = [marks[0], ("B", {"B": 0.1, "A": 0.9}), marks[1], ("b", {"b": 1})]
    server.answer_in_turn(server.completion("<think>B</think>b", tokens))
    assert ServedVlm("seer", server.url).choose(panels[:1], "task").tolist() == [[0, 1, 0, 0]]


def test_a_run_whose_first_replies_are_no_answers_stops_and_quotes_them(server):
    panels = np.random.default_rng(1).integers(0, 256, (40, 4, 4, 4, 3), dtype=np.uint8)
    server.answer_in_turn("", "I see no picture.")
    with pytest.raises(SightbenchError, match=r"first 10 .*9 × 'I see no picture.'; 1 × \(empty"):
        ServedVlm("seer", server.url).choose(panels, "task")
    assert len(server.bodies) <= 10 + 4
    server.answer_in_turn(*["No."] * 9, "A", "No.")
    assert ServedVlm("shy", server.url, concurrency=1).choose(panels, "task")[9].argmax() == 0


def test_many_questions_go_to_another_machine_only_on_the_user_s_word(server, monkeypatch):
    def plan(*counts, **parameters):
        model = ServedVlm("seer", server.url, **parameters)
        for count in counts:
            model._read_out_for("cvr").before_run(count)

    plan(501)
    monkeypatch.setattr(connection, "_LOOPBACK", ())  # Our own server stands in for another's.
    plan(500)
    plan(501, yes=True)
    with pytest.raises(SightbenchError, match=r"Up to 501 questions.*--yes"):
        plan(300, 201)
    typed = iter(["y", ""])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    plan(501, 100)
    with pytest.raises(SightbenchError, match="--yes"):
        plan(501)
    assert not server.keys


def test_the_command_needs_yes_for_many_questions(cli, server, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_LOOPBACK", ())
    monkeypatch.setattr("sightbench.adapters.vlm.served.UNCONFIRMED", 11)
    command = ["run", "seer", "--server", server.url, *CVR, "--out", tmp_path / "a.sub"]
    refused = cli(*command)
    assert refused.returncode == 2 and "--yes" in refused.stderr and not server.keys
    assert cli(*command, "--yes").returncode == 0 and len(server.bodies) == 12


def test_few_tokens_are_asked_for_until_a_reply_needs_more(server, panels):
    cut_off = server.completion("", finish_reason="length")
    server.answer = lambda body: cut_off if len(server.bodies) == 2 else "B"
    scores = ServedVlm("seer", server.url, concurrency=1).choose(panels[:3], "task")
    assert scores.argmax(axis=1).tolist() == [1] * 3
    assert [body["max_tokens"] for body in server.bodies] == [256, 256, 2048, 2048]


def test_a_name_that_the_server_lists_under_models_is_known(server, panels):
    server.listed, server.answer = "models/seer", lambda body: refusal(400, "Too odd")
    with pytest.raises(SightbenchError, match=r"refused the request.*Too odd"):
        ServedVlm("seer", server.url).choose(panels, "task")


@pytest.mark.parametrize("context", [120, 300, 360, 450])
def test_a_prompt_that_the_server_cuts_in_silence_is_noticed(server, context):
    def answer(body):
        tokens = min(context, 50 + 100 * len(server.pictures(body)))
        return server.completion("A") | {"usage": {"prompt_tokens": tokens}}

    server.answer, model = answer, ServedVlm("seer", server.url, examples=3)
    with pytest.raises(SightbenchError, match="cut the prompt") if context < 450 else nullcontext():
        sb.run(
            model, "cvr", "task_color", samples=[20], val_size=1, test_size=1, skip_test_gen=True
        )
