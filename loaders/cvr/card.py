"""The dataset card of exported CVR problems."""

from sightbench.loaders.export import Card

_BODY = """
Each problem has four panels. Three follow a rule about shape, position, size, colour, rotation,
mirroring, count, containment or contact, and one does not. {origin}

| Column | Holds |
|---|---|
| `id` | the data's edition, the seed, the task, the split and the index |
| `task`, `index` | the task's name, and the problem's number within its task and split |
| `panels` | four RGB images |
| `label` | the odd panel's place, 0 to 3 |

`test_gen` has the rules of `test`, with other sizes, colours and numbers of objects. A training
regime of N uses the problems whose `index` is below N.

To be scored, write a CSV with `id`, `choice` (0 to 3) and, for a trained model, `train_size`, and
run `sightbench score FILE --track cvr --config NAME` with the options of this export.

The tasks are those of Zerroug, Vaishnav, Colin, Musslick and Serre, *A Benchmark for
Compositional Visual Reasoning* (2022, arXiv:2206.05379). Please cite it.
"""


def card(from_folder: bool) -> Card:
    origin = (
        "These problems were read from folders in the original CVR's layout."
        if from_folder
        else "These problems come from sightbench's generator, which checks each against its rule."
    )
    return Card(
        title="sightbench CVR",
        license="other" if from_folder else "mit",
        tags=("visual-reasoning", "synthetic"),
        body=_BODY.format(origin=origin),
    )
