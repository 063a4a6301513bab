"""The leaderboard as repositories for `sightbench publish`."""
