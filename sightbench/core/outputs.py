"""Files that a user names as outputs. One that is there is replaced only if it has our mark.

The mark is a comment with the digest of the rest of the file. So a table that was edited, or
pasted into a paper, is no longer ours. CSV and JSON have no comments, so their digests are kept in
the cache. A submission's mark is its manifest.
"""

from __future__ import annotations

import zlib
from contextlib import suppress
from pathlib import Path

from sightbench.core import files
from sightbench.core.errors import SightbenchError

FIGURE = (".png", ".svg", ".pdf")
TABLE = (".csv", ".md", ".tex")
REPORT = (".html", ".htm")

_COMMENTS = {
    **dict.fromkeys((".html", ".htm", ".md", ".svg"), "\n<!-- {} -->\n"),
    **dict.fromkeys((".tex", ".pdf"), "% {}\n"),
    ".yaml": "# {}\n",
    ".png": "tEXtComment\0{}",
}
_PNG_END_BYTES = 12
_MANIFEST_NAME = slice(30, 43)  # In the header of a zip file's first member.


def check_output(path: files.StrPath, overwrite: bool, suffixes: tuple[str, ...] = ()) -> None:
    """Fail now, not after a long run, where `write_output` would refuse."""
    path, suffix = Path(path).expanduser(), Path(path).suffix.lower()
    if suffixes and suffix not in suffixes:
        raise SightbenchError(f"{path}: the name must end in {' or '.join(suffixes)}.")
    files.check_writable(path)
    if not overwrite and path.is_file() and not _is_ours(files.read_bytes(path), suffix):
        raise SightbenchError(
            f"{path} would be lost: sightbench did not write it, or it was changed since. Name "
            "another file, or replace it with --overwrite (in Python, overwrite=True)."
        )


def write_output(path: files.StrPath, content: bytes | str, overwrite: bool = False) -> None:
    """Write the file whole or not at all, with our mark."""
    check_output(path, overwrite)
    path, suffix = Path(path).expanduser(), Path(path).suffix.lower()
    data = content.encode() if isinstance(content, str) else content
    if _is_submission(data):
        files.write_bytes(path, data, durable=True)
    elif suffix in _COMMENTS:
        files.write_bytes(path, _marked(data, suffix))
    else:
        files.write_bytes(path, data)
        with suppress(SightbenchError):  # Without a cache, replacing it will need `overwrite`.
            files.write_bytes(_record_of(data), b"")


def _is_ours(content: bytes, suffix: str) -> bool:
    if not content or _is_submission(content):
        return True
    if suffix not in _COMMENTS:
        return _record_of(content).exists()
    end, size = _place_of_mark(content, suffix), len(_marked(b"", suffix))
    return content == _marked(content[: end - size] + content[end:], suffix)


def _marked(content: bytes, suffix: str) -> bytes:
    mark = _COMMENTS[suffix].format(f"Written by sightbench, {files.digest(content)[:16]}").encode()
    if suffix == ".png":
        mark = (len(mark) - len("tEXt")).to_bytes(4) + mark + zlib.crc32(mark).to_bytes(4)
    place = _place_of_mark(content, suffix)
    return content[:place] + mark + content[place:]


def _place_of_mark(content: bytes, suffix: str) -> int:
    return len(content) - _PNG_END_BYTES * (suffix == ".png")


def _record_of(content: bytes) -> Path:
    return files.home() / "written" / files.digest(content)


def _is_submission(content: bytes) -> bool:
    """Only its beginning is read, so that one which was cut short can be written again."""
    with suppress(zlib.error):
        unpacked = zlib.decompressobj(-zlib.MAX_WBITS).decompress(
            content[_MANIFEST_NAME.stop :], 40
        )
        is_first = content[_MANIFEST_NAME] == b"manifest.json"
        return is_first and unpacked.startswith(b'{\n  "format_version": ')
    return False
