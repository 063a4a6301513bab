"""A folder of submissions, each named by its digest, and what is known about them.

store.json                 the format's version
submissions/<digest>.sub
receipts/<digest>.json     who sent it first, and when
results/<digest>.json      written last, so an entry exists once this does
reviews/<digest>.json      the maintainers' decisions, oldest first
"""

from sightbench.space.store.folder import BASELINE_ROWS, SHORTEST_DIGEST, Store
from sightbench.space.store.records import Action, Contents, Entry

__all__ = ["BASELINE_ROWS", "SHORTEST_DIGEST", "Action", "Contents", "Entry", "Store"]
