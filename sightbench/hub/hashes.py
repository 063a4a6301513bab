"""How the Hub names a file's content, so that an unchanged file is neither sent nor fetched."""

from __future__ import annotations

import hashlib

from huggingface_hub import RepoFile

from sightbench.core import files


def remote_hash(file: RepoFile) -> str:
    return file.lfs.sha256 if file.lfs else file.blob_id


def git_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def has_hash(content: bytes, remote: str) -> bool:
    return remote in (git_hash(content), files.digest(content))
