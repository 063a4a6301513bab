import datasets
import numpy as np

from sightbench.core.options import Options
from sightbench.core.result import Board, Coverage, Result
from sightbench.core.stats import mean_score
from sightbench.loaders.building import SplitBuilder
from sightbench.tracks.base import Track

PAIRS = 40


class Discs(SplitBuilder):
    def __init__(self, split):
        super().__init__("larger", "discs", split, key=1)

    def columns(self):
        image = datasets.Array2D((16, 32), "uint8")
        return datasets.Features(
            id=datasets.Value("string"), image=image, label=datasets.Value("int64")
        )

    def shards(self):
        return list(range(PAIRS))

    def rows(self, shard):
        rng = np.random.default_rng([self.split == "test", shard])
        radii = rng.choice(np.arange(2, 8), 2, replace=False)
        distance = np.hypot(*np.mgrid[-8:8, -8:8])
        image = np.hstack([distance < radius for radius in radii]).astype(np.uint8)
        yield {"id": f"{self.split}/{shard}", "image": image, "label": int(radii.argmax())}


class LargerOptions(Options):
    QUICK_SUBSET = "the first ten pairs"


class LargerTrack(Track):
    name = "larger"
    title = "Size"
    question = "Which of two discs is the larger?"
    glossary = {"accuracy": "The share of right answers."}
    model_needs = "larger(image)"
    abilities = (("larger",),)
    fit_arguments = ("images", "labels", "ids")
    default_config = "discs"
    splits = ("train", "test")
    options = LargerOptions

    def configs(self):
        return {"discs": "pairs of discs"}

    def builders(self, selection):
        return [Discs(selection.split)]

    def score(self, submission, data_dir):
        data = self.load_dataset(self.select(split=submission.manifest.split))
        labels = dict(zip(data["id"], data["label"], strict=True))
        table = submission.table("choices", {"id": "text", "choice": "integer"})
        right = table["choice"] == table["id"].map(labels)
        board = Board(
            family="discs", variant="", title="Discs", ranked_by="accuracy", columns=("accuracy",)
        )
        coverage = Coverage(expected=PAIRS, unit="pairs", missing=PAIRS - len(table))
        return Result(
            submission.manifest,
            board,
            coverage,
            {"accuracy": mean_score(right, "pairs")},
            unranked="some pairs have no answer." if coverage.missing else None,
            items=table[["id"]].assign(value=right),
        )


TRACK = LargerTrack()
