"""CVR's odd-one-out problems: the grammar, the tasks and the builder."""
