"""The commands of the shipped brightness rows."""

from sightbench.space.row_commands import BACKBONES, UNTRAINED

_ON_BATTERY = (
    *("pixels", "highpass", "tuned_filter", "domijan", "pixel_decoder"),
    *("hybrid", "odog", "lodog", "lodog_paper", "flodog", "flodog_paper"),
    *BACKBONES,
)
_ON_ILLUSIONS = (
    *("border_contrast", "border_assimilation", *UNTRAINED),
    """HuggingFaceTB/SmolVLM-256M-Instruct --param 'processor={"do_image_splitting":false}'""",
)

COMMANDS = (
    *(f"run {name} --track brightness" for name in _ON_BATTERY),
    *(f"run {name} --track brightness --config illusions" for name in _ON_ILLUSIONS),
)
