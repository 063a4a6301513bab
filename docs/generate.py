"""Write the manual's pictures and generated pages: python docs/generate.py [NAME...]"""

import inspect
import re
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import sightbench as sb
from sightbench.adapters.vlm import pictures
from sightbench.board import Leaderboard
from sightbench.board.boards import Standings
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.problems import make_problem
from sightbench.loaders.cvr.registry import TASK_NAMES, get_task
from sightbench.report.figures import FIGURES
from sightbench.runner import catalog
from sightbench.tracks import TRACKS, get_track
from sightbench.views import figures_of
from sightbench.views.style import PALETTE, new_figure

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
NETWORKS = {
    "timm/convnext_tiny.fb_in1k": "ConvNeXt-T",
    "timm/resnet50.a1_in1k": "ResNet-50",
    "timm/resnet18.a1_in1k": "ResNet-18",
    "facebook/dinov2-small": "DINOv2-small",
    "google/vit-base-patch16-224": "ViT-B",
    "timm/resnet18.a1_in1k (untrained)": "ResNet-18, untrained",
}

_PUBLIC_MODULES = (
    "sightbench",
    *(f"sightbench.{name}" for name in ("protocols", "training", "brench", "visions")),
)
_INTRODUCTION = """# The 103 CVR tasks

<!-- Written by docs/generate.py from the registry. -->

Each picture is a task's first test problem, with the odd panel last. The rule holds in the other
three. An *exemption* names a cue that may solve the task, because the rule itself implies it. A
*departure* says how the task differs from the original's, beyond
[what all share](methods.md#problems). People's accuracy is as reported by Zerroug et al. (2022), on
the original stimuli.
"""


_RESULTS = """# Results

<!-- Written by docs/generate.py from the shipped rows. -->

Every row that ships with sightbench, with 95% intervals. Models that the data cannot tell apart
[share a rank](leaderboard.md#how-entries-are-ranked), and trivial and reference rows take none.
Each row is from one seed, and `python -m tools.rows --list` prints its command. The pages for
[reasoning](cvr.md#scores), [brightness](brightness.md#scores) and [search](search.md#scores)
define the scores. Read [the methods](methods.md) before you set them beside reported figures.
"""


def _markdown(rows: Iterable[Iterable[object]]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |\n" for row in rows)
    return "".join([head, "|---" * (head.count("|") - 1) + "|\n", *body])


def findings() -> str:
    """`sb.table` of the networks, between people and each board's best trivial row."""
    table = sb.table(list(NETWORKS))
    shown = {
        "Reasoning: accuracy": ("cvr", "accuracy"),
        "On the 45 tasks that people did": ("cvr", "accuracy_human_tasks"),
        "Quadrilaterals: correlation with people": ("cvr/quadrilaterals", "pattern_r"),
        "Brightness: alignment": ("brightness", "alignment"),
        "Search: bits per fixation": ("search", "gain"),
    }
    boards, trivial = Leaderboard(), []
    for title, score in shown.values():
        track, _, config = title.partition("/")
        board = next(b for b in boards.boards(track) if config in ("", b.lead.manifest.config))
        best = next(entry for entry in board.entries if entry.role == "trivial")
        trivial.append(f"{best.scores[score].value:z.3f}")
    cells = table[list(shown.values())].map("{:z.3f}".format).replace("nan", "")
    cells = cells.rename({"people": "People (reported), or the ceiling", **NETWORKS})
    return _markdown([["", *shown], *cells.itertuples(), ["The best trivial rule", *trivial]])


def readme() -> str:
    text = README.read_text(encoding="utf-8")
    return re.sub(r"(?<=<!-- findings -->\n)(\|.*\n)*", lambda _: findings(), text)


def results() -> str:
    parts, boards = [_RESULTS], Leaderboard()
    for track in TRACKS:
        parts.append(f"## {get_track(track).title}\n")
        parts += [f"### {board.title}\n\n{_board(board)}" for board in boards.boards(track)]
    return "\n".join(parts)


def _board(board: Standings) -> str:
    track, (first, *others) = get_track(board.track), board.board.columns
    reported = track.reported(board.lead.manifest, board.board)

    def row(rank: object, name: str, training: Iterable[str], scores: dict) -> list[object]:
        values = (getattr(scores.get(each), "value", scores.get(each)) for each in others)
        name += f" ({', '.join(training)})" if training else ""
        leading = scores.get(first, "")
        leading = f"{leading:z.3f}" if isinstance(leading, float) else leading
        return [rank, name, leading, *("" if each is None else f"{each:z.3f}" for each in values)]

    rows = [["Rank", "Row", *(f"`{name}`" for name in (first, *others))]]
    rows += [row("", "people", [], board.human())] if board.human() else []
    for entry in board.entries:
        rank = board.ranks.get(entry.digest, "" if entry.role == "model" else entry.role)
        training = track.training(entry.result.manifest).values() if entry.role == "model" else []
        rows.append(row(rank, f"`{entry.name}`", training, entry.scores))
    rows += [row("reported", r.name, r.training.values(), dict(r.scores)) for r in reported]
    sources = "".join(f"\nReported: {each}\n" for each in dict.fromkeys(r.source for r in reported))
    return _markdown(rows) + f"\n{board.board.note}\n" * bool(board.board.note) + sources


def task_pictures() -> dict[str, bytes]:
    return {_picture(name): make_problem(name, "test", 0).strip_png() for name in TASK_NAMES}


def catalogue() -> str:
    return "\n".join([_INTRODUCTION, *(_entry(get_task(name)) for name in TASK_NAMES)])


def _picture(name: str) -> str:
    return f"pictures/tasks/{name}.png"


def _entry(task: Task) -> str:
    facts = [f"Relations: {', '.join(task.relations)}."]
    if human := HUMAN_ACCURACY.get(task.name):
        facts.append(f"People: {human.accuracy:.1%} (n = {human.people}).")
    facts += [f"Exemption, {cue}: {reason}" for cue, reason in task.exempt.items()]
    facts += [f"Departure: {text}" for text in task.departures]
    head = f"## {task.index} `{task.name}`\n\n{task.rule}\n\n![]({_picture(task.name)})\n\n"
    return head + "".join(f"- {fact}\n" for fact in facts)


def reference() -> str:
    """The built-in models, the kinds of figure, and every public function and class."""
    models = [(t, f"`{each.name}`", each.summary) for t in TRACKS for each in catalog.built_in(t)]
    figures = [
        (track, f"`{kind}`", inspect.getdoc(draw).partition("\n")[0])
        for track, kinds in ({t: figures_of(t) for t in TRACKS} | {"all": FIGURES}).items()
        for kind, draw in kinds.items()
    ]
    parts = [
        "# Reference\n\n<!-- Written by docs/generate.py from the code. -->\n",
        "`sightbench COMMAND --help` and `sightbench list options` have the flags.\n",
        f"## Models\n\n{_markdown([('Track', 'Name', 'What it is'), *models])}",
        f"## Figures\n\n{_markdown([('Track', 'Kind', 'Shows'), *figures])}",
    ]
    for module in map(import_module, _PUBLIC_MODULES):
        parts.append(f"## `{module.__name__}`\n\n{inspect.getdoc(module)}\n")
        for name in sorted(module.__all__, key=str.lower):
            if callable(value := getattr(module, name)):
                parts.append(f"### `{name}`\n\n```\n{_documented(name, value)}\n```\n")
    return "\n".join(parts)


def _documented(name: str, value: object) -> str:
    if inspect.isclass(value):
        own = {n: m for n, m in vars(value).items() if inspect.isfunction(m) and n[0] != "_"}
        methods = [
            _documented(f"{name}.{n}", method) for n, method in own.items() if method.__doc__
        ]
        return "\n\n".join([inspect.getdoc(value) or name, *methods])
    signature = inspect.signature(value)
    shown = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"{name}{inspect.Signature(shown)}\n\n{inspect.getdoc(value) or ''}".strip()


def write_reference() -> None:
    (DOCS / "reference.md").write_text(reference(), encoding="utf-8")


def three_tracks() -> Figure:
    figure = new_figure(10.5, 3.3)
    reasoning, brightness, search = figure.subplots(1, 3, width_ratios=(1, 4 / 3, 4 / 3))
    problem = sb.load_dataset("cvr", "task_inside", split="test", test_size=20)[4]
    padded = np.pad(problem["panels"], [(0, 0), (2, 2), (2, 2), (0, 0)], constant_values=200)
    reasoning.imshow(np.vstack([np.hstack(padded[:2]), np.hstack(padded[2:])]))
    reasoning.set_title("Which is the odd one out?")
    illusions = sb.load_dataset("brightness", "rhs2007", split="test", streaming=True)
    white = np.array(next(iter(illusions))["image"])
    brightness.imshow(white[296:728, 224:800], cmap="gray", vmin=0, vmax=1)
    brightness.set_title("Which grey looks brighter?")
    trial = sb.load_dataset("search", "arrays", split="test")[-1]
    top, left, bottom, right = trial["target_box"]
    search.imshow(trial["image"])
    search.add_patch(
        Rectangle((left, top), right - left, bottom - top, fill=False, ec=PALETTE[4], lw=2)
    )
    search.set_title("Where do the eyes go to find it?")
    for axes in figure.axes:
        axes.set_axis_off()
    return figure


def write_tasks() -> None:
    (DOCS / "pictures" / "tasks").mkdir(parents=True, exist_ok=True)
    for name, png in task_pictures().items():
        (DOCS / name).write_bytes(png)
    (DOCS / "cvr-tasks.md").write_text(catalogue(), encoding="utf-8")


def write_tracks() -> None:
    three_tracks().savefig(DOCS / "pictures" / "tracks.png", bbox_inches="tight")


def write_results() -> None:
    (DOCS / "results.md").write_text(results(), encoding="utf-8")
    README.write_text(readme(), encoding="utf-8")


def write_cvr() -> None:
    for kind, file, config, names in (
        ("relations", "cvr-relations.png", "few_shot", ["timm/resnet18.a1_in1k", "cues"]),
        ("pairs", "cvr-pairs.png", "quadrilaterals", ["timm/resnet50.a1_in1k"]),
    ):
        shown = [sb.score(name, "cvr", config) for name in names]
        sb.plot(shown, kind, out=DOCS / "pictures" / file, overwrite=True)


def write_brightness() -> None:
    shown = ["hybrid", "domijan", "flodog_paper"]
    sb.plot(shown, "curves", out=DOCS / "pictures" / "brightness-curves.png", overwrite=True)


def write_vlm() -> None:
    problem = sb.load_dataset("cvr", "task_inside", split="test", test_size=20)[4]
    dungeon = next(iter(sb.load_dataset("brightness", "domijan2015", split="test", streaming=True)))
    image, numbers = np.array(dungeon["image"]), np.array(dungeon["target_mask"])
    shown = {
        "The four panels": pictures.panel_sheet(np.array(problem["panels"])),
        "First picture: the stimulus": pictures.stimulus_picture(image),
        "Second picture: its targets": pictures.locator_picture(image, numbers == 1, numbers == 2),
    }
    figure = new_figure(9, 3.3)
    for axes, (title, picture) in zip(figure.subplots(1, 3), shown.items(), strict=True):
        axes.imshow(picture)
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    figure.savefig(DOCS / "pictures" / "vlm-questions.png", bbox_inches="tight")


WRITERS = {
    "brightness": write_brightness,
    "cvr": write_cvr,
    "reference": write_reference,
    "results": write_results,
    "tasks": write_tasks,
    "tracks": write_tracks,
    "vlm": write_vlm,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(WRITERS):
        sys.exit(f"Name any of: {', '.join(WRITERS)}")
    for name in sys.argv[1:] or WRITERS:
        WRITERS[name]()
