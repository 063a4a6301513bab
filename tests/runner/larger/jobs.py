import pandas as pd

from sightbench.core.arrays import to_numpy
from sightbench.core.submission import DatasetInfo, Manifest, Submission
from sightbench.tracks.jobs import Job, Plan
from tests.runner.larger.track import TRACK


def plan(loaded, selection):
    test = TRACK.load_dataset(selection).with_format("numpy")
    rows = {name: row for row, name in enumerate(map(str, test["id"]))}

    def fit(model):
        train = TRACK.load_dataset(TRACK.select(split="train")).with_format("numpy")[:]
        model.fit(train["image"], train["label"], train["id"])

    def ask(model, name):
        return int(to_numpy(model.larger(test[rows[name]]["image"].copy())))

    def collect(info, done):
        dataset = DatasetInfo(version="1", digest="discs")
        manifest = Manifest(
            track=TRACK.name, config="discs", split=selection.split, model=info, dataset=dataset
        )
        choices = pd.DataFrame(done[""].items(), columns=["id", "choice"])
        return Submission(manifest, {"choices": choices})

    job = Job(list(rows)[: 10 if selection.quick else None], fit if loaded.learns else None)
    return Plan({"": job}, ask, collect, data_key="discs", unit="pair")
