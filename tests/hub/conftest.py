from tests.hub.loopback import hub

__all__ = ["hub"]
