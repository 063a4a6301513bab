"""The running server: its start, what it refuses, and its downloads."""

from sightbench.space.server.serving import launch, serve, serve_space

__all__ = ["launch", "serve", "serve_space"]
