"""The leaderboard without its page: it takes submissions, and gives standings."""

from sightbench.board.leaderboard import Leaderboard
from sightbench.board.receipts import Receipt
from sightbench.board.scoring import rescored, score_for_store
from sightbench.board.senders import Details, Sender
from sightbench.board.store import Scored

__all__ = ["Details", "Leaderboard", "Receipt", "Scored", "Sender", "rescored", "score_for_store"]
