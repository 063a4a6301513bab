"""A folder of submissions, each named by its digest, and what is known about them.

store.json                 the format's version
submissions/<digest>.sub
receipts/<digest>.json     who sent it first, when, and what they said of it
results/<digest>.json      written last, so an entry exists once this does
reviews/<digest>.json      later decisions, oldest first, and the sender's edits
unfinished/<digest>        there while an upload is written, and after one that was cut short

Format 2 only adds to format 1, so the next write to an older store just raises its version.
"""

from sightbench.board.store.folder import BASELINE_ROWS, SHORTEST_DIGEST, Store
from sightbench.board.store.records import Action, Contents, Entry, Scored, UploadRecord

__all__ = [
    "BASELINE_ROWS",
    "SHORTEST_DIGEST",
    "Action",
    "Contents",
    "Entry",
    "Scored",
    "Store",
    "UploadRecord",
]
