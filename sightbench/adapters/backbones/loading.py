"""From a backbone's name to its network, which is loaded once a process."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from sightbench.adapters import repositories
from sightbench.adapters.backbones.network import Built, Network
from sightbench.adapters.devices import memory_errors, seeded
from sightbench.core.errors import SightbenchError


@lru_cache(maxsize=2)
def load(
    source: str, pretrained: bool, trust_remote_code: bool, seed: int, _stamp: object
) -> Network:
    """`_stamp` changes when a folder's files do."""
    try:
        with seeded(seed), memory_errors(source):
            return Network(source, _build(source, pretrained, trust_remote_code))
    except (SightbenchError, ModuleNotFoundError):
        raise
    except Exception as error:  # timm and transformers raise all kinds.
        raise SightbenchError(
            f"The backbone {source!r} cannot be loaded ({repositories.first_line(error)}). Check "
            "its name and its files, or choose another, such as timm/resnet18.a1_in1k."
        ) from error


def _build(source: str, pretrained: bool, trust_remote_code: bool) -> Built:
    own_name = source.removeprefix("timm/")
    if "/" not in own_name and "@" not in own_name and not Path(source).expanduser().exists():
        from sightbench.adapters.backbones import from_timm

        # The Hub may have a model of timm's that this version of timm does not list.
        if own_name == source or from_timm.knows(own_name):
            return from_timm.by_name(own_name, pretrained)
    repository = repositories.locate(source)
    if "architecture" in repository.config:
        from sightbench.adapters.backbones import from_timm

        return from_timm.from_repository(repository, pretrained)
    from sightbench.adapters.backbones import from_transformers

    return from_transformers.from_repository(repository, pretrained, trust_remote_code)
