"""The one signal by which samplers, layouts and checkers give up a draw."""


class Redraw(Exception):
    """This draw will not do: something does not fit, or a relation is too close to call."""


def require(condition: object, reason: str = "a requirement of the task") -> None:
    """Give up the present draw unless `condition` is true."""
    if not condition:
        raise Redraw(reason)
