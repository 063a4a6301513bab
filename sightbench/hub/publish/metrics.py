"""Each `evaluate` module as a static Space, which is where `evaluate.load` looks for it."""

from __future__ import annotations

from pathlib import Path

from huggingface_hub import RepoCard
from markdown_it import MarkdownIt
from markupsafe import Markup

from sightbench.core.templating import Templates
from sightbench.core.version import VERSION
from sightbench.hub.publish.repository import CARD, Repository, card
from sightbench.hub.publish.standalone import standalone_script
from sightbench.hub.publish.wheel import licence_text
from sightbench.metrics import catalog


def metric_repositories(namespace: str) -> list[Repository]:
    return [_repository(name, namespace) for name in catalog.folders()]


def _repository(name: str, namespace: str) -> Repository:
    repo_id, folder = f"{namespace}/{name}", catalog.folders()[name]
    scripts, libraries = standalone_script(folder / f"{name}.py")
    own = RepoCard.load(folder / CARD)
    header, body = own.data.to_dict(), own.text
    body = body.replace("import sightbench as sb", "import evaluate")
    body = body.replace(f'sb.load_metric("{name}")', f'evaluate.load("{repo_id}")')
    body += (
        f"\n## Licence\n\nThis metric is part of sightbench {VERSION}, under the MIT licence. It "
        f"runs without sightbench, and needs only: `pip install {' '.join(libraries)}`\n"
    )
    markdown = MarkdownIt("commonmark").enable("table")
    templates = Templates(Path(__file__).parent)
    page = templates.render("metric", title=header["title"], body=Markup(markdown.render(body)))
    files = {
        **{path: text.encode() for path, text in scripts.items()},
        "requirements.txt": "".join(f"{library}\n" for library in libraries).encode(),
        "LICENSE": licence_text(),
        "index.html": page.encode(),
        CARD: card({**header, "sdk": "static", "license": "mit"}, body),
    }
    summary = f'For evaluate.load("{repo_id}").'
    return Repository(repo_id, summary, files, sdk="static", obsolete=("sightbench_*.py",))
