"""A folder of Parquet files with a dataset card, which plain `datasets.load_dataset` reads."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.parquet as pq
import yaml

from sightbench.core import files
from sightbench.core.references import bibtex
from sightbench.core.version import VERSION

FORMAT_VERSION = 1
_ROW_GROUP_BYTES = 32 * 1024**2
_ROW_GROUP_ROWS = 100  # A page of the Hub's viewer.


@dataclass(frozen=True)
class Card:
    """`license` is a Hub licence id. The rest of the text is Markdown.

    `body` describes the data and its columns, beginning with a paragraph that can stand alone, and
    `credit` gives its sources and terms. `example` is Python that reads the first `row`, and
    `scoring` goes on to score SOURCE with one of METRICS. `size` is that of all the standard
    configs. On the Hub, rows are changed `for_viewer`, and `hub_example` reads those.
    """

    track: str
    title: str
    license: str = "other"
    tags: tuple[str, ...] = ()
    body: str = ""
    credit: str = ""
    example: str = ""
    scoring: str = ""
    size: str = ""
    for_viewer: Callable[[Any], Any] = lambda dataset: dataset
    hub_example: str = ""

    def info(self, config: str) -> dict[str, str]:
        """The fields of a `datasets.DatasetInfo`. Equal texts are one object: see `_Dumper`."""
        description = " ".join(self.body.strip().partition("\n\n")[0].split())
        texts = {"description": description, "citation": bibtex(f"{self.track}/{config}")}
        return {name: sys.intern(text) for name, text in texts.items()} | {"license": self.license}

    def text(
        self,
        paths: Mapping[str, Mapping[str, str | list[str]]],
        digests: Mapping[str, str],
        source: str,
        note: str,
        metrics: str = "",
        **more: Any,
    ) -> str:
        """`paths` are by config, the default first, and by split. `source` is what users load."""
        configs: list[dict[str, Any]] = [
            {"config_name": name, "data_files": [{"split": s, "path": p} for s, p in own.items()]}
            # `datasets` caches a local folder by its card, not by its data.
            | ({"description": f"content {digests[name]}"} if digests else {})
            for name, own in paths.items()
        ]
        configs[0]["default"] = True
        header = {"pretty_name": self.title, "license": self.license, **more}
        header |= {"tags": ["sightbench", *self.tags], "configs": configs}
        header["dataset_info"] = [{"config_name": name, **self.info(name)} for name in paths]
        fields = yaml.dump(
            header, None, _Dumper, sort_keys=False, default_flow_style=None, width=999
        )
        config, splits = next(iter(paths.items()))
        split = "test" if "test" in splits else next(iter(splits))
        opening, _, rest = self.body.strip().partition("\n\n")
        scoring = self.scoring.strip().replace("METRICS", metrics).replace("SOURCE", source)
        citations = bibtex(*(f"{self.track}/{name}" for name in paths))
        sections = [
            f"---\n{fields}---\n\n# {self.title}\n\n{opening}",
            f"```python\nimport datasets\nimport numpy as np\n\n"
            f'data = datasets.load_dataset("{source}", "{config}", split="{split}")\n'
            f"row = data[0]\n{self.example.strip()}\n```",
            f"```python\nimport evaluate\n\n{scoring}\n```" if metrics and self.scoring else "",
            f"{note} {self.size if metrics else ''}",
            rest,
            f"## Sources and licence\n\n{self.credit.strip()}",
            f"```bibtex\n{citations}\n```" if citations else "",
        ]
        return "\n\n".join(section.strip() for section in sections if section) + "\n"


class _Dumper(yaml.SafeDumper):
    """Writes a long text once, however many configs have it."""

    def ignore_aliases(self, data: Any) -> bool:
        return not (isinstance(data, str) and len(data) > 80)


def write_parquet(dataset: Any, sink: Any) -> None:
    """`sink` is an empty binary file, and is left at its start."""
    schema = dataset.features.arrow_schema
    rows = _ROW_GROUP_BYTES * len(dataset) // max(dataset.data.nbytes, 1)
    with pq.ParquetWriter(sink, schema, compression="zstd", write_page_index=True) as writer:
        for table in dataset.with_format("arrow").iter(max(1, min(rows, _ROW_GROUP_ROWS))):
            writer.write_table(table.replace_schema_metadata(schema.metadata))
    sink.seek(0)


def parquet_path(config: str, split: str) -> str:
    return f"{files.file_stem(config)}/{split}.parquet"


class ParquetFolder:
    """Writes the data files one by one, and then the card that lists them."""

    def __init__(self) -> None:
        self._digests: dict[str, dict[str, str]] = {}

    def write(self, config: str, split: str, dataset: Any, sink: Any) -> None:
        write_parquet(dataset, sink)
        digest = hashlib.file_digest(sink, "sha256")
        self._digests.setdefault(config, {})[split] = digest.hexdigest()

    def card(
        self,
        card: Card,
        options: Mapping[str, Any],
        members: Mapping[str, Sequence[str]],
        hub_id: str | None = None,
    ) -> bytes:
        """`members` gives for each config, the default first, those whose files it is made of."""
        paths, digests = {}, {}
        for name, parts in members.items():
            by_split = {
                s: [parquet_path(part, s) for part in parts] for s in self._digests[parts[0]]
            }
            paths[name] = {split: own if own[1:] else own[0] for split, own in by_split.items()}
            digests[name] = files.digest([self._digests[part] for part in parts])[:24]
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
        note = (
            f"These files were made by sightbench {VERSION}{f' with `{flags}`' if flags else ''}. "
            "Reading them needs only: `pip install datasets pillow`. All splits of a config are "
            "read, unless you give `streaming=True`."
        )
        made = {"format_version": FORMAT_VERSION, "version": VERSION, "options": dict(options)}
        source, namespace = hub_id or "path/to/this/folder", (hub_id or "").partition("/")[0]
        return card.text(paths, digests, source, note, namespace, sightbench=made).encode()
