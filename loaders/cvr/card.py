"""The dataset card of exported CVR problems."""

from sightbench.loaders.export import Card

_BODY = """
Which of four pictures is the odd one out? Three follow a rule about shape, position, size, colour,
rotation, mirroring, count, containment or contact, and one does not.

{origin}

A config is one of the 103 tasks, such as `task_shape`, or a group of them: `elementary` (nine with
one relation each), `compositions` (the other 94) or `all`. The config `few_shot`, which the main
leaderboard uses, has the first 20 training and 100 test problems of every task, and no validation
split.

The config `quadrilaterals` asks for the odd one among four shapes. It has only a test split: 40
problems for each of 110 ordered pairs of 11 shapes. Its rows also have the `pair`, and the
`human_accuracy` on it of 342 people, who chose among nine shapes. The shapes and those figures are
from Sablé-Meyer and others (2026), doi:10.7554/eLife.106464. Please cite them if you use it.

| Column | Holds |
|---|---|
| `id` | the data's edition, the seed, the task, the split and the index |
| `task`, `index` | the task's name, and the problem's number within its task and split |
| `panels` | four RGB images |
| `label` | the odd panel's place, 0 to 3 |

`test_gen` has the rules of `test`, with other sizes, colours and numbers of objects. A training
regime of N uses the problems whose `index` is below N.

To be scored, write a CSV with `id`, `choice` (0 to 3) and, for a trained model, `train_size`, and
run `sightbench score FILE --track cvr --config NAME` with the options, if any, named above.
"""
_GENERATED = """\
These problems come from sightbench's generator, which checks each against its rule. They are not
the original CVR's images, so its published scores, people's included, are for other stimuli."""
_EXAMPLE = """
panels = np.array(row["panels"])  # panel, row, column, colour
odd_one = panels[row["label"]]
"""
_SCORING = """
scores = evaluate.load("METRICS/odd_one_out").compute(
    predictions=[0] * len(data), references=data["label"], tasks=data["task"]
)
"""


def card(from_folder: bool) -> Card:
    if from_folder:
        origin = "These problems were read from folders in the original CVR's layout."
        terms = "The images keep the terms of the folders that they were read from."
    else:
        origin, terms = _GENERATED, "The images are sightbench's own, under the MIT licence."
    return Card(
        track="cvr",
        title="sightbench CVR",
        license="other" if from_folder else "mit",
        tags=("visual-reasoning", "synthetic"),
        body=_BODY.format(origin=origin),
        credit=f"{terms} The tasks are those of the CVR benchmark.",
        scoring=_SCORING,
        example=_EXAMPLE,
        size="A problem takes 4 to 5 kB: over 5 GB for all tasks at the standard sizes.",
    )
