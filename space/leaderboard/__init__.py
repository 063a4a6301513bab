"""The leaderboard without its page: it takes submissions, and gives standings."""

from sightbench.space.leaderboard.live import Leaderboard
from sightbench.space.leaderboard.receipts import Receipt
from sightbench.space.leaderboard.scoring import Scored, rescored, score_for_store

__all__ = ["Leaderboard", "Receipt", "Scored", "rescored", "score_for_store"]
