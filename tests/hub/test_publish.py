"""`sightbench publish`, against the loopback Hub."""

import io
import json
import os
import re
import zipfile

import pytest
from huggingface_hub import RepoCard

import sightbench as sb
from sightbench.cli import main
from sightbench.metrics.catalog import folders
from tests.hub.elsewhere import without
from tests.hub.loopback import Refusal, running_hub

SIZES = {"train_size": 2, "val_size": 1, "test_size": 3, "test_gen_size": 1}
SMALL = [f"--{name}={value}" for name, value in SIZES.items()] + ["--workers=1"]
ARRAYS = ["search", "--config", "arrays"]
ONE_TASK = ["publish", "cvr", "--config", "task_size", *SMALL]

AS_A_VISITOR = f"""{without("sightbench")}
import json, datasets
datasets.config.USE_PARQUET_EXPORT = False  # That is another host's service.
examples, asked = json.loads(sys.argv[1])
for example in examples:
    exec(example, dict())
print(json.dumps([list(datasets.load_dataset(*each, split="test")["id"]) for each in asked]))
"""


def publish(*words):
    with pytest.raises(SystemExit) as ended:
        main(["publish", *words])
    assert ended.value.code == 0


def writes(hub):
    return [each.path for each in hub.requests if "/commit/" in each.path or each.method == "PUT"]


def test_a_visitor_without_sightbench_can_follow_every_card(tmp_path, python):
    with running_hub(tmp_path) as hub:
        publish("metrics", *ARRAYS)
        publish("cvr", "--config", "elementary", *SMALL)
        publish("brightness", "--config", "murray2020", "--workers", "1")
        names = {name for _, name in hub.repos}
        datasets = {f"sightbench-{track}" for track in ("cvr", "brightness", "search")}
        assert names == {f"alice/{name}" for name in (*datasets, *folders())}
        cards = [repo.files["README.md"].decode() for repo in hub.repos.values()]
        examples = [re.search(r"```python\n(.*?)```", card, re.DOTALL)[1] for card in cards]
        asked = [["alice/sightbench-cvr"], ["alice/sightbench-cvr", "task_size"]]
        environment = os.environ | hub.environment(user=None)
        printed = python(AS_A_VISITOR, json.dumps([examples, asked]), env=environment, cwd=tmp_path)
    assert json.loads(printed) == [
        list(sb.load_dataset("cvr", config, "test", **SIZES)["id"])
        for config in ("elementary", "task_size")
    ]
    stored = [path for path in hub.repos["dataset", "alice/sightbench-cvr"].files if "/" in path]
    assert len(stored) == 9 * 4, "a group has no files of its own"


def test_a_dry_run_lists_everything_and_asks_and_builds_nothing(hub, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setenv("SIGHTBENCH_HOME", str(tmp_path))
    done = cli("publish", "--dry-run")
    assert done.returncode == 0, done.stderr
    assert (
        len(re.findall(r"^YOUR-NAME/\S+ \(", done.stdout, re.MULTILINE)) == len(folders()) + 3 + 2
    )
    assert f"{103 * 4 + 3 + 1} .parquet files" in done.stdout, "tasks, few_shot, quadrilaterals"
    assert re.search(r"\.whl +[\d.]+MB", done.stdout)
    assert "The real Hub is untested" in done.stdout
    assert "interiors" not in done.stdout
    assert not hub.requests and not list(tmp_path.rglob("*.arrow"))


def test_publishing_again_changes_nothing_and_spares_the_store(hub, cli):
    assert cli("publish", "space", *ARRAYS, "--namespace", "lab").returncode == 0
    space, store = (
        hub.repos["space", "lab/sightbench"],
        hub.repos["dataset", "lab/sightbench-store"],
    )
    assert space.variables == {"SIGHTBENCH_STORE": store.id} and store.private
    assert not space.secrets and not any(b"hf_made_up" in each.body for each in hub.requests)

    store.commit({"results/entry.json": b"{}", "README.md": b"The owner's words."})
    space.variables["SIGHTBENCH_STORE"] = "lab/elsewhere"
    hub.requests.clear()
    again = cli("publish", "space", *ARRAYS, "--namespace", "lab")
    assert again.stdout.count("up to date") == 3 and not writes(hub)
    assert space.variables == {"SIGHTBENCH_STORE": "lab/elsewhere"}
    assert "The real Hub is untested" in again.stderr


def test_an_update_removes_the_old_wheel_and_keeps_the_owners_files(hub, cli):
    old = {
        "README.md": b"---\ntags: [sightbench]\n---\n",
        "sightbench-0.0.1-py3-none-any.whl": b".",
    }
    space = hub.create("space", "alice/sightbench", old | {"notes.txt": b"mine"})
    assert cli("publish", "space").returncode == 0
    assert len([path for path in space.files if path.endswith(".whl")]) == 1
    assert space.files["notes.txt"] == b"mine"
    assert RepoCard(space.files["README.md"].decode()).data["hf_oauth"] is True


@pytest.mark.parametrize("broken", ["/commit/", "/lfs/"])
def test_a_broken_upload_resumes(hub, cli, broken):
    def refuse(request):
        if broken in request.path and ".git" not in request.path:
            raise Refusal(400, "Try later")

    hub.before = refuse
    done = cli(*ONE_TASK)
    assert done.returncode == 2 and "Try later" in done.stderr and "same command" in done.stderr
    repo = hub.repos["dataset", "alice/sightbench-cvr"]
    assert "README.md" not in repo.files, "no card names files that have not arrived"
    hub.before = lambda request: None
    arrived = len(hub.lfs)
    hub.requests.clear()
    assert "updated" in cli(*ONE_TASK).stdout
    assert sum(each.method == "PUT" for each in hub.requests) == 4 - arrived
    assert len(repo.files) == 7


def test_a_part_of_a_dataset_does_not_replace_the_whole(hub, cli):
    repo = hub.create("dataset", "alice/sightbench-cvr", {"task_pos/test.parquet": b"\0"})
    done = cli(*ONE_TASK)
    assert done.returncode == 2 and "also holds task_pos" in done.stderr
    assert not writes(hub) and "task_pos/test.parquet" in repo.files


def test_another_repository_of_the_same_name_is_left_alone(hub, cli):
    hub.create("space", "alice/multimatch", {"README.md": b"Mine", "multimatch.py": b"pass"})
    done = cli("publish", "metrics")
    assert done.returncode == 2 and "holds something else" in done.stderr and not writes(hub)


def test_private_means_private(hub, cli):
    assert cli("publish", *ARRAYS, "--private").returncode == 0
    assert hub.repos["dataset", "alice/sightbench-search"].private
    hub.create("dataset", "lab/sightbench-search")
    hub.requests.clear()
    done = cli("publish", *ARRAYS, "--private", "--namespace", "lab")
    assert done.returncode == 2 and "is public" in done.stderr and not writes(hub)


def test_the_datasets_hold_only_what_sightbench_makes(hub, cli):
    import pyarrow.parquet as pq

    assert cli("publish", *ARRAYS).returncode == 0
    files = hub.repos["dataset", "alice/sightbench-search"].files
    assert set(files) == {".gitattributes", "README.md", "eval.yaml", "arrays/test.parquet"}
    assert not any(pq.read_table(io.BytesIO(files["arrays/test.parquet"]))["scanpaths"].to_pylist())


def test_the_space_holds_nothing_about_single_fixations_of_people(hub, cli, root):
    assert cli("publish", "space").returncode == 0
    files = hub.repos["space", "alice/sightbench"].files
    wheel = zipfile.ZipFile(io.BytesIO(next(files[p] for p in files if p.endswith(".whl"))))
    tables = set()
    for name in wheel.namelist():
        if name.endswith(".sub"):
            tables.update(zipfile.ZipFile(io.BytesIO(wheel.read(name))).namelist())
    assert tables and not {"predictions/fixations.parquet", "predictions/people.parquet"} & tables
    assert all(name.startswith(("predictions/", "manifest")) for name in tables)
    results = [name for name in wheel.namelist() if "/rows/results/" in name]
    assert len(results) == len(list((root / "space" / "rows" / "results").iterdir()))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("search --config interiors", "never uploads"),
        ("search --config COCOSearch18", "never uploads"),
        ("search --data-dir Datasets/Interiors", "never other people's"),
        ("dataset", "Did you mean 'datasets'"),
        ("--dryrun", "--dryrun is not an option"),
        ("cvr metrics --dryrun", "Unknown cvr option"),
        ("datasets --config illusions", "Name that track"),
        ("--private", "cannot be private"),
        ("cvr --out folder", "sightbench export"),
        ("space --store folder", "for the static site"),
        ("metrics --namespace alice/repo", "before the slash"),
        ("metrics --namespace bob", "Check --namespace"),
    ],
)
def test_a_mistake_creates_nothing(hub, cli, words, message):
    done = cli("publish", *words.split())
    assert done.returncode == 2 and message in done.stderr
    assert not hub.repos


@pytest.mark.parametrize("token", ["", "hf_made_up_and_unknown"])
def test_without_a_login_it_says_how_to_get_one(hub, cli, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    done = cli("publish")
    assert done.returncode == 2 and "hf auth login" in done.stderr


def test_a_space_that_needs_a_paid_plan_points_to_the_free_site(hub, cli):
    def ask_for_payment(request):
        if request.path == "/api/repos/create" and request.json.get("sdk") == "gradio":
            raise Refusal(402, "Payment required")

    hub.before = ask_for_payment
    done = cli("publish", "space", *ARRAYS)
    assert done.returncode == 2 and "sightbench publish site" in done.stderr
    assert list(hub.repos) == [("dataset", "alice/sightbench-search")]


def test_options_leave_the_main_config_as_it_is_defined():
    from sightbench.hub.datasets import dataset_repository
    from sightbench.tracks import get_track

    files = dataset_repository(get_track("cvr"), "lab", [], {"train_size": 1000}).files
    asked = [files[f"{name}/train.parquet"].args[0] for name in ("few_shot", "task_size")]
    assert [each.options.train_size for each in asked] == [None, 1000]
