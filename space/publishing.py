"""The leaderboard as repositories: the Gradio Space with its store, and the static site.

The site is one flat folder, with no script and no request to another host.
"""

from __future__ import annotations

import hashlib
from functools import partial
from importlib import metadata

from sightbench.board import Leaderboard
from sightbench.board.boards import Standings
from sightbench.board.models import model_key
from sightbench.board.store import BASELINE_ROWS, Entry, Store
from sightbench.core.version import VERSION
from sightbench.hub.repository import CARD, Content, Repository, card
from sightbench.hub.wheel import WHEEL_NAME, build_wheel, package_files
from sightbench.report.boards import BoardTable
from sightbench.space.pages.links import Fields, Links
from sightbench.space.pages.manual import manual_files
from sightbench.space.pages.routing import Pages
from sightbench.space.pages.templates import STYLESHEET, TAGLINE, render
from sightbench.tracks import all_tracks, get_track

ABOUT = "Where do vision models see as people do?"
_OVERVIEW, _MODELS = "index.html", "models.html"
_CREDIT = (
    f"These are stored results, written out by sightbench {VERSION}. The tracks rest on CVR "
    "(Zerroug et al., 2022), BRENCH and ViSioNS (Travi et al., 2022)."
)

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
    manual = {f"sightbench/docs/{name}": path.read_bytes() for name, path in manual_files().items()}
    wheel = build_wheel(package_files() | shareable_rows() | manual)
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


class _SiteLinks(Links):
    interactive = False

    def tab(self, name: str, fields: Fields | None = None) -> str | None:
        return {"overview": _OVERVIEW, "models": _MODELS}.get(name)

    def board(self, standings: Standings, fields: Fields | None = None) -> str:
        return self.table(standings, ".html")

    def table(self, standings: Standings, suffix: str, fields: Fields | None = None) -> str:
        return f"board-{standings.key}{suffix}"

    def model(self, entry: Entry) -> str:
        return f"model-{model_key(entry)}.html"

    def manual(self, page: str) -> None:
        return None

    def submission(self, entry: Entry) -> None:
        return None


_LINKS = _SiteLinks()


def site_repository(namespace: str, leaderboard: Leaderboard) -> Repository:
    # With no data folder, the figures draw no scene and no one's scanpath.
    leaderboard = Leaderboard(leaderboard.store)
    pages, boards = Pages(leaderboard, _LINKS), leaderboard.boards()
    models, menu = pages.models(), {"overview": ("Overview", _OVERVIEW)}
    for track in all_tracks():
        for main in leaderboard.boards(track.name)[:1]:
            menu[track.name] = track.title, _LINKS.board(main)
    menu["models"] = "Models", _MODELS

    def page(title: str, tab: str, **fields: str) -> bytes:
        values = {"title": title, "tab": tab, "menu": menu, "credit": _CREDIT}
        return render("site", **values, content=pages.render(tab, fields)).encode()

    files: dict[str, Content] = {
        _OVERVIEW: page("Leaderboard", "overview"),
        _MODELS: page("Models", "models"),
        "style.css": STYLESHEET.encode(),
    }
    for shown in boards:
        files[_LINKS.board(shown)] = page(shown.title, shown.track, board=shown.key)
        for suffix in (".csv", ".tex"):
            files[_LINKS.table(shown, suffix)] = BoardTable(shown).file(suffix).encode()
    for key, model in models.items():
        own = partial(page, model.name, "models", model=key, figures="on")
        files[_LINKS.model(model.first)] = own
    header = {"title": "sightbench boards", "short_description": ABOUT, "sdk": "static"}
    files[CARD] = card(header | {"tags": ["leaderboard"]}, f"# sightbench\n\n{TAGLINE} {_CREDIT}")
    summary = f"{len(boards)} boards, and a page for each of {len(models)} models."
    return Repository(
        f"{namespace}/sightbench-site",
        summary,
        files,
        sdk="static",
        obsolete=("board-*", "model-*"),
    )
