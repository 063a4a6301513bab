"""The types of a model's methods and of what they get, for annotations. No model needs them."""

import lazy_loader

# The names in protocols.pyi are found from the package, as this module is none.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
