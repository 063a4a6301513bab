"""The leaderboard: its store and its page."""
