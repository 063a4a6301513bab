"""The repositories of the leaderboard: the Gradio Space, and the dataset that is its store."""

from __future__ import annotations

import hashlib
from importlib import metadata

from sightbench.board.store import BASELINE_ROWS, Store
from sightbench.core.version import VERSION
from sightbench.hub.publish.repository import CARD, Content, Repository, card
from sightbench.hub.publish.wheel import WHEEL_NAME, build_wheel, package_files
from sightbench.tracks import get_track

ABOUT = "Where do vision models see as people do?"

_APP = """\
if __name__ == "__main__":  # The process that scores uploads imports this file too.
    from sightbench.space.server import serve_space

    serve_space()
"""
_SPACE_TEXT = """
# sightbench

{about} This leaderboard compares models with people on visual reasoning,
brightness illusions and visual search. Submitting needs a Hugging Face login.

To run and submit your own model, install the version that this Space runs:

```sh
pip install "sightbench @ {wheel}"
sightbench run my_file.py:MyModel --track brightness --out mine.sub
sightbench submit mine.sub --to {space}
```

## For the owner

| Setting | Kind | Meaning |
|---|---|---|
| `SIGHTBENCH_STORE` | variable | the dataset that keeps the submissions |
| `HF_TOKEN` | secret | a token that may write to that dataset; without it, no one can submit |

## Licence and credit

sightbench {version} is under the MIT licence. It installs stimupy, which is under the GNU GPL,
version 2. The tracks rest on CVR (Zerroug et al., 2022), BRENCH and ViSioNS (Travi et al., 2022).
No one else's scenes or scanpaths are among these files.
"""
_STORE_TEXT = """
# sightbench submissions

The store of the leaderboard `{space}`. The Space writes it, and the commands `sightbench verify`,
`withdraw` and `rescore` maintain it. Do not edit it by hand.

It starts out private. It keeps withdrawn entries too, and a search submission holds a model's
values at people's fixations, from which their places can be worked out.
"""


def space_repositories(namespace: str, endpoint: str) -> list[Repository]:
    space, store = f"{namespace}/sightbench", f"{namespace}/sightbench-store"
    gradio = metadata.version("gradio")
    # A Space installs its requirements before its files are in place, so a path would not do.
    address = f"{endpoint}/spaces/{space}/resolve/main/{WHEEL_NAME}"
    wheel = build_wheel(package_files() | shareable_rows())
    header = {
        "title": "sightbench",
        "short_description": ABOUT,
        "sdk": "gradio",
        "sdk_version": gradio,
        "python_version": "3.11",  # Not the publisher's, which our libraries may not support.
        "app_file": "app.py",
        "hf_oauth": True,
        "license": "mit",
        "tags": ["leaderboard"],
    }
    text = _SPACE_TEXT.format(about=ABOUT, wheel=address, space=space, version=VERSION)
    pinned = f"sightbench @ {address}#sha256={hashlib.sha256(wheel).hexdigest()}"
    files: dict[str, Content] = {
        WHEEL_NAME: wheel,
        "requirements.txt": f"{pinned}\ngradio[oauth]=={gradio}\n".encode(),
        "app.py": _APP.encode(),
        CARD: card(header, text),
    }
    store_header = {"pretty_name": "sightbench submissions", "viewer": False}
    return [
        Repository(
            space,
            "The leaderboard, with the baseline rows.",
            files,
            sdk="gradio",
            obsolete=("sightbench-*.whl",),
            variables={"SIGHTBENCH_STORE": store},
            next_step=f"To take submissions, the Space needs a secret, HF_TOKEN: a token that may "
            f"write to {store}, and to nothing else. Your own login was not sent to it. If you "
            f"have not yet, add the secret at {endpoint}/spaces/{space}/settings",
        ),
        Repository(
            store,
            "Where the Space keeps submissions. What is there already is left alone.",
            {CARD: card(store_header, _STORE_TEXT.format(space=space))},
            private=True,
            adds_only=True,
        ),
    ]


def shareable_rows() -> dict[str, bytes]:
    """The baseline rows, by their paths in a wheel. Those on others' data go as results alone.

    Their submissions have a map's value and rank at each human fixation, and whoever computes the
    map again can look up where the person looked.
    """
    paths = ["store.json"]
    for entry in Store(BASELINE_ROWS).contents().entries:
        paths += [f"{part}/{entry.digest}.json" for part in ("results", "receipts", "reviews")]
        if get_track(entry.track).is_built_in(entry.result.manifest.config):
            paths.append(f"submissions/{entry.digest}.sub")
    return {
        f"sightbench/space/rows/{path}": (BASELINE_ROWS / path).read_bytes()
        for path in paths
        if (BASELINE_ROWS / path).is_file()
    }
