"""The dataset card of search trials."""

from sightbench.loaders.export import Card
from sightbench.loaders.search.datasets import GENERATED

_CREDIT = {
    "interiors": "Bujia, Sclar, Vita, Solovey and Kamienkowski (2022), Frontiers in Systems "
    "Neuroscience 16",
    "cocosearch18": "Chen, Yang, Ahn, Samaras, Hoai and Zelinsky (2021), Scientific Reports 11",
    "unrestricted": "Zhang, Feng, Ma, Lim, Zhao and Kreiman (2018), Nature Communications 9",
    "mcs": "Zelinsky and others (2019), CVPR Workshops",
    "people": "Ehinger, Hidalgo-Sotelo, Torralba and Oliva (2009), Visual Cognition 17",
}
_COLUMNS = """\
| Column | Holds |
|---|---|
| `id` | the scene's file name |
| `image`, `target` | the scene and a picture of the target; empty where the file was not at hand |
| `target_category` | the kind of target, where it is known |
| `target_box` | top, left, bottom, right, in pixels from the top left |
| `initial_fixation` | x and y of a model's first fixation |
| `image_size` | height and width |
| `max_fixations` | the most fixations for a model, the first included |
| `scanpaths` | one a person: `subject`, `x`, `y`, `durations` (ms), `found`, `max_fixations` |
| `condition`, `set_size` | in generated displays: what sets the target apart; the number of items |
| `cell`, `human_accuracy` | in `burden2025`: the cell of the design, and people's accuracy in it |
| `quadrant` | the target's: 1 top left, 2 top right, 3 bottom left, 4 bottom right |

To be scored, write a CSV with a fixation a row, as `image` (the `id`), `x` and `y`, and run
`sightbench score FILE --track search --config {config}`.
"""
_EXAMPLE = """
top, left, bottom, right = row["target_box"]
in_the_box = np.array(row["image"])[top:bottom, left:right]
"""
_VISIONS = """\
The form of the trials is that of Travi, Ruarte, Bujia and Kamienkowski, *ViSioNS: Visual Search in
Natural Scenes Benchmark* (NeurIPS 2022, Datasets and Benchmarks).
"""
_GENERATED = """\
Where do the eyes go on their way to a target, and which displays are hard to search? These are
generated search displays. sightbench also ranks models on photographs with recorded scanpaths.
Those are not ours to share: `sightbench download interiors` fetches them from their authors.

`burden2025` has 1,080 displays of digits and discs, drawn to the description of Burden, Prunty,
Slater, Tehenan, Davis and Cheke (2025), with 20 for each of the 54 cells of their design. Their 60
people named the target's quadrant, and a model's accuracy is compared with theirs cell by cell. To
be scored on quadrants, give the columns `image` and `quadrant`.

`arrays` has 72 displays of 4 to 32 bars. The target differs from the rest in colour, in
orientation, or in the conjunction of both. In both configs, `scanpaths` is empty.
"""
_SCORING = """
data = datasets.load_dataset("SOURCE", "burden2025", split="test")
scores = evaluate.load("METRICS/pattern_r").compute(
    predictions=[1] * len(data),
    references=data["quadrant"],
    conditions=data["cell"],
    human=data["human_accuracy"],
)
"""


def card(config: str) -> Card:
    generated = config in GENERATED
    if generated:
        about = _GENERATED
        terms = "The displays are sightbench's own, under the MIT licence."
    else:
        about = (
            "Scenes with a target to find, and people's scanpaths. Durations are as recorded, and "
            "need not line up with merged fixations.\n"
        )
        source = f"The data is from {_CREDIT[config]}. " if config in _CREDIT else ""
        terms = (
            f"{source}The scenes and scanpaths keep their owners' terms: check those before you "
            "share this folder."
        )
    return Card(
        track="search",
        title="sightbench search" + ("" if generated else f": {config}"),
        license="mit" if generated else "other",
        tags=("visual-search", "synthetic" if generated else "eye-movements"),
        body=f"{about}\n{_COLUMNS.format(config=config)}",
        credit=f"{terms} {_VISIONS}",
        example=_EXAMPLE,
        scoring=_SCORING,
    )
