"""Where does a vision model see as people do, and where not?

These names are the public interface, each imported at its first use, together with the
modules `protocols`, `tasks`, `training`, `brench` and `visions`.
"""

import os

import lazy_loader

from sightbench.core.version import VERSION as __version__

# In a checkout on Windows, the links to loaders/ and the other top-level folders are text files.
if not os.path.isdir(os.path.join(__path__[0], "loaders")):  # noqa: PTH112, PTH118
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]
