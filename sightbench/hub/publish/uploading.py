"""Bringing a repository on the Hub up to date. Only what differs is sent, so a run resumes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, errors

from sightbench.core.errors import SightbenchError
from sightbench.core.version import VERSION
from sightbench.hub.hashes import has_hash, remote_hash
from sightbench.hub.publish.repository import CARD, TAG, Repository, split_card

# The Hub limits commits by the hour, and an interrupted run loses at most one.
COMMIT_BYTES = 256 * 1024**2
_IN_A_NEW_REPOSITORY = {".gitattributes", CARD, "index.html", "style.css"}
_LOG_IN = "Log in with a token that may write: run `hf auth login`, or set HF_TOKEN."
_AGAIN = "Run the same command again: what has arrived is not sent twice."


@dataclass
class Changes:
    sent: int = 0
    sent_bytes: int = 0
    unchanged: int = 0
    deleted: int = 0


def check_namespace(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", name):
        raise SightbenchError(
            f"{name!r} is not the name of a Hugging Face user or organisation. Give --namespace "
            "what stands before the slash in a repository's id."
        )


def logged_in_user(api: HfApi) -> str:
    with _explained(api, "Nothing was published"):
        return str(api.whoami()["name"])


def upload(api: HfApi, repository: Repository) -> Changes:
    with _explained(api, f"{repository.id} cannot be published"):
        present = _open(api, repository)
        changes = Changes()
        batch: dict[str, bytes] = {}
        for path, content in repository.contents(f"Publishing {repository.id}"):
            if path in present and (repository.adds_only or has_hash(content, present[path])):
                changes.unchanged += 1
                continue
            if sum(map(len, batch.values())) >= COMMIT_BYTES:
                _commit(api, repository, batch, [])
                batch = {}
            batch[path] = content
            changes.sent += 1
            changes.sent_bytes += len(content)
        obsolete = [
            path
            for path in present.keys() - repository.files.keys()
            if any(fnmatchcase(path, pattern) for pattern in repository.obsolete)
        ]
        changes.deleted = len(obsolete)
        if batch or obsolete:
            _commit(api, repository, batch, obsolete)
        if repository.variables:
            for name in repository.variables.keys() - api.get_space_variables(repository.id).keys():
                api.add_space_variable(repository.id, name, repository.variables[name])
        return changes


def _open(api: HfApi, repository: Repository) -> dict[str, str]:
    """Create the repository if need be, and give its files' hashes."""
    name, kind = repository.id, repository.kind
    api.create_repo(
        name, repo_type=kind, space_sdk=repository.sdk, private=repository.private, exist_ok=True
    )
    tree = api.list_repo_tree(name, repo_type=kind, recursive=True)
    present = {entry.path: remote_hash(entry) for entry in tree if isinstance(entry, RepoFile)}
    if repository.adds_only:
        return present
    if repository.private and not api.repo_info(name, repo_type=kind).private:
        raise SightbenchError(
            f"The {kind} {name} exists and is public. Make it private in its settings, or leave "
            "out --private."
        )
    if CARD in present and present.keys() - _IN_A_NEW_REPOSITORY:
        text = Path(api.hf_hub_download(name, CARD, repo_type=kind)).read_text("utf-8", "replace")
        if TAG not in (split_card(text)[0].get("tags") or ()):
            raise SightbenchError(
                f"The {kind} {name} exists and holds something else: its card lacks the tag "
                f"{TAG}. Rename it on the Hub, or choose another --namespace."
            )
    if repository.check:
        repository.check(present.keys())
    return present


def _commit(
    api: HfApi, repository: Repository, added: Mapping[str, bytes], deleted: list[str]
) -> None:
    api.create_commit(
        repository.id,
        [
            *(CommitOperationAdd(path, content) for path, content in added.items()),
            *(CommitOperationDelete(path) for path in deleted),
        ],
        commit_message=f"Publish from sightbench {VERSION}",
        repo_type=repository.kind,
    )


@contextmanager
def _explained(api: HfApi, subject: str) -> Iterator[None]:
    try:
        yield
    except errors.LocalTokenNotFoundError:
        raise SightbenchError(
            f"{subject}: you are not logged in. {_LOG_IN} --dry-run needs none."
        ) from None
    except errors.OfflineModeIsEnabled:
        raise SightbenchError(f"{subject}: HF_HUB_OFFLINE is set. Unset it.") from None
    except (httpx2.HTTPError, RuntimeError) as error:
        # The client wraps the failure of a large file's upload in a RuntimeError.
        cause = error.__cause__ if isinstance(error, RuntimeError) else error
        if not isinstance(cause, httpx2.HTTPError):
            raise
        raise SightbenchError(f"{subject}: {_cause_and_fix(cause, api.endpoint)}") from error


def _cause_and_fix(error: Exception, endpoint: str) -> str:
    if not isinstance(error, errors.HfHubHTTPError):
        return f"{endpoint} cannot be reached ({error}). Check the connection. {_AGAIN}"
    status = error.response.status_code
    fixes = {
        401: _LOG_IN,
        402: "A Gradio Space needs a paid plan. A static one is free: sightbench publish site",
        403: f"Check --namespace. {_LOG_IN}",
        429: f"Wait for the Hub's limit to pass. {_AGAIN}",
    }
    said = (error.server_message or error.response.reason_phrase).strip().rstrip(".")
    return f"{endpoint} answered {status} ({said}). {fixes.get(status, _AGAIN)}"
