"""The start of a script that stands for another machine: it lacks packages, and any other host."""

_SCRIPT = """
import sys

class Hiding:
    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, *rest):
        return None if name.partition(".")[0] in {absent!r} else self.finder.find_spec(name, *rest)

def stay_local(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost"):
        raise PermissionError(f"{{arguments[0]}} is not the loopback interface")

sys.meta_path[:] = map(Hiding, sys.meta_path)
sys.addaudithook(stay_local)
"""


def without(*packages):
    return _SCRIPT.format(absent={"torch", "timm", "transformers", "accelerate", *packages})
