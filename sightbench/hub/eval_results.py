"""Results as the files that the Hub shows on a model's page."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from sightbench.core import files, outputs
from sightbench.core.errors import SightbenchError
from sightbench.core.result import Result
from sightbench.tracks import get_track


def write_eval_results(
    results: Sequence[Result], folder: Path, namespace: str, overwrite: bool
) -> list[Path]:
    """A file for each result, with the score that its board is ranked by."""
    texts = {}
    for result in results:
        manifest, ranked_by = result.manifest, result.board.ranked_by
        if result.unranked or ranked_by is None or ranked_by not in result.scores:
            raise SightbenchError(
                f"The result of {manifest.model.name} on {manifest.track} takes no rank, and the "
                f"Hub would show it beside those that do: {result.unranked or 'no score ranks it.'}"
            )
        if manifest.config not in get_track(manifest.track).configs():
            raise SightbenchError(
                f"{manifest.config} is your own data, so the Hub has no such task."
            )
        score = result.scores[ranked_by]
        entry = EvalResultEntry(
            dataset_id=f"{namespace}/sightbench-{manifest.track}",
            task_id=manifest.config,
            value=round(score.value, 6),
            notes=f"{ranked_by} {score}; {result.board.title}; "
            f"sightbench {manifest.package_version}",
        )
        path = (
            folder
            / ".eval_results"
            / f"sightbench-{manifest.track}-{files.file_stem(manifest.config)}.yaml"
        )
        if path in texts:
            raise SightbenchError(
                f"Two results are for {manifest.track}/{manifest.config}. Give one model's results."
            )
        outputs.check_output(path, overwrite)
        texts[path] = yaml.safe_dump(
            eval_result_entries_to_yaml([entry]), sort_keys=False, width=999
        )
    for path, text in texts.items():
        outputs.write_output(path, text, overwrite)
    return list(texts)
