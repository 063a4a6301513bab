"""The commands of the shipped search rows."""


def _runs(config: str, *models: str) -> list[str]:
    return [f"run {model} --track search --config {config}" for model in models]


COMMANDS = (
    *_runs(
        "interiors",
        "uniform",
        "center_bias",
        "blind",
        "habit",
        "template",
        "other_people",
        "jump_to_box",
        "walk_to_box",
        "guided",
        "guided --param likeness=None",
        "deep_guided",
        "greedy",
        "timm/resnet18.a1_in1k",
        "timm/resnet18.a1_in1k --param likeness_alone=True",
        "cibs",
        "timm/resnet50.a1_in1k",
        "timm/resnet50.a1_in1k --param likeness_alone=True",
        "timm/resnet50.a1_in1k --param pretrained=False",
        "facebook/dinov2-small",
        "facebook/dinov2-small --param likeness_alone=True",
        "timm/resnet18.a1_in1k --param pretrained=False",
        "sibs",
        "facebook/dinov2-small --param pretrained=False",
        "eccnet --images 10 --subjects 01",
        "elm_base-resnet18",
        "elm_final-resnet18",
        "nnibs",
        "ivsn",
    ),
    *_runs(
        "burden2025",
        "uniform",
        "random_items",
        "blind",
        "habit",
        "template",
        "guided",
        "greedy",
        "timm/resnet18.a1_in1k",
        "cibs",
        "facebook/dinov2-small",
        "timm/resnet50.a1_in1k",
        "sibs",
        "nnibs",
        "ivsn",
        "elm_base-resnet18",
        "elm_final-resnet18",
    ),
    *_runs("cocosearch18", "uniform", "center_bias", "blind", "habit", "walk_to_box"),
    *_runs("unrestricted", "uniform", "center_bias", "blind", "habit", "walk_to_box"),
    *_runs("arrays", "blind", "guided", "cibs"),
)

PENDING = (
    *_runs(
        "interiors",
    ),
    *_runs(
        "burden2025",
    ),
)
"""Rows that have not been run yet."""
