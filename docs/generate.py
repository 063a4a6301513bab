"""Write the manual's pictures and generated pages: python docs/generate.py [NAME...]"""

import inspect
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import sightbench as sb
from sightbench.adapters.vlm import pictures
from sightbench.board import Leaderboard
from sightbench.loaders.cvr.grammar import Task
from sightbench.loaders.cvr.human import HUMAN_ACCURACY
from sightbench.loaders.cvr.problems import make_problem
from sightbench.loaders.cvr.registry import TASK_NAMES, get_task
from sightbench.views.style import PALETTE, new_figure

DOCS = Path(__file__).parent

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
    """Every public function and class, with its docstring."""
    parts = ["# Python reference\n\n<!-- Written by docs/generate.py from the docstrings. -->\n"]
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


def write_training() -> None:
    shipped = {
        (entry.name, entry.result.manifest.config): entry.result
        for entry in Leaderboard().entries()
        if entry.name != "cues" or entry.result.manifest.protocol["training"] == "individual"
    }
    curves = [shipped[name, "elementary"] for name in ("scl", "wren", "cues")]
    sb.plot(curves, "curve", out=DOCS / "pictures" / "training-curves.png")
    gains = [shipped["scl", f"task_size_color_{number}"] for number in (1, 2)]
    sb.plot(gains, "curriculum", out=DOCS / "pictures" / "training-curriculum.png")


def write_cvr() -> None:
    main = Leaderboard().boards("cvr")[0]
    shown = [entry.result for entry in main.entries if entry.name in ("objects", "cues")]
    sb.plot(shown, "relations", out=DOCS / "pictures" / "cvr-relations.png")


def write_brightness() -> None:
    shown = ["hybrid", "domijan", "flodog_paper"]
    sb.plot(shown, "curves", out=DOCS / "pictures" / "brightness-curves.png")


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
    "tasks": write_tasks,
    "tracks": write_tracks,
    "training": write_training,
    "vlm": write_vlm,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(WRITERS):
        sys.exit(f"Name any of: {', '.join(WRITERS)}")
    for name in sys.argv[1:] or WRITERS:
        WRITERS[name]()
