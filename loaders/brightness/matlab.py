"""The stimuli as MATLAB files, for models in other languages."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from scipy.io import savemat

from sightbench.core.files import whole_folder
from sightbench.core.progress import progress
from sightbench.loaders.brightness.drawing import draw
from sightbench.loaders.brightness.items import StimulusSet

FORMAT_VERSION = 1


def export_mat(sets: Sequence[StimulusSet], out: Path) -> None:
    """Write `<id>.mat` for each stimulus, and the list `stimuli.csv`."""
    items = {item.id: item for stimuli in sets for item in stimuli.items}
    with whole_folder(out) as draft:
        listing = []
        for item in progress(items.values(), "Exporting", unit="image"):
            image, mask = draw(item)
            about = {"id": item.id, "name": item.name, "ppd": float(item.ppd)}
            planes = {"image": image.astype(float), "target_mask": mask}
            variables = {**about, **planes, "format_version": FORMAT_VERSION}
            savemat(draft / f"{item.id}.mat", variables, do_compression=True)
            size = {"height": image.shape[0], "width": image.shape[1]}
            listing.append({**about, **size, "targets": item.finding.targets})
        pd.DataFrame(listing).to_csv(draft / "stimuli.csv", index=False)
