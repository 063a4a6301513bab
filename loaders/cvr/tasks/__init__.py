"""The 103 tasks, one module a family. The registry finds each by its name."""
