"""The most that a user's file may hold. Each limit lies well above real use.

The largest real files are tables of 1.2 million rows, and maps of 1,280 × 1,680 entries.
Read a limit as `limits.NAME`, so that a test can lower it.
"""

from __future__ import annotations

import zipfile

from sightbench.core.errors import SightbenchError

MIB = 1024**2

# The server.
UPLOAD_BYTES = 200 * MIB
UPLOADS_A_MINUTE = 200
"""From one sender."""
REQUEST_BYTES = 4 * MIB
"""Of a request that is no upload."""
SCORING_SECONDS = 300
SCORING_BYTES = 6144 * MIB
"""The memory of the process that reads and scores an upload."""
MANIFEST_BYTES = MIB // 4
MANIFEST_LEVELS = 32

# Any file.
FILE_BYTES = 512 * MIB
UNPACKED_BYTES = 1024 * MIB
"""Of a submission, a zip, a workbook, a Parquet file or an array."""
ARCHIVE_MEMBERS = 10_000
ROWS = 5_000_000
COLUMNS = 1_000
CELLS = 50_000_000
CELL_CHARACTERS = 100_000

# Scanpaths.
SCANPATH_FIXATIONS = 5_000
SCANPATHS_A_TRIAL = 1_000

# Pictures and maps.
IMAGE_PIXELS = 50_000_000
"""Height times width, of a picture or a map."""
TRY_IMAGE_PIXELS = 25_000_000
"""Of a picture that a visitor gives to a model on the page."""


def check(count: int, limit: int, subject: str, unit: str, advice: str) -> None:
    """Refuse where `count` is past `limit`, as in "a.csv has over 1,000 columns, the limit"."""
    if count > limit:
        most = f"{limit // MIB:,} MiB" if unit == "bytes" and limit >= MIB else f"{limit:,} {unit}"
        raise SightbenchError(f"{subject} over {most}, the limit. {advice}")


def check_archive(archive: zipfile.ZipFile, source: object, advice: str) -> None:
    """zipfile unpacks no more than the directory states, so its sizes can be trusted."""
    members = archive.infolist()
    check(len(members), ARCHIVE_MEMBERS, f"{source} has", "parts", advice)
    unpacked = sum(member.file_size for member in members)
    check(unpacked, UNPACKED_BYTES, f"{source} unpacks to", "bytes", advice)
