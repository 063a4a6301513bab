"""The command that makes each shipped row."""

BACKBONES = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "facebook/dinov2-small")
UNTRAINED = tuple(f"{name} --param pretrained=False" for name in BACKBONES)
CONVNEXT = "timm/convnext_tiny.fb_in1k"
VIT = "google/vit-base-patch16-224"
SMOLVLM = """HuggingFaceTB/SmolVLM-256M-Instruct --param 'processor={"do_image_splitting":false}'"""
_ON_MAIN_BOARDS = (*BACKBONES, CONVNEXT, VIT, UNTRAINED[0])
_ON_QUADRILATERALS = (
    *("ink_overlap", "moments", *_ON_MAIN_BOARDS, UNTRAINED[2]),
    *("google/siglip-base-patch16-224", "timm/vgg16.tv_in1k", "facebook/vit-mae-base", SMOLVLM),
)

_COMPOSITIONS = ("task_size_color_1", "task_size_color_2")
_RUN = "run {} --track cvr --config {} --skip-test-gen"
_TRAINED = "train {} --config {} --skip-test-gen --precision fp32"

_CVR = (
    "run objects --track cvr --config few_shot --test-gen",
    *(_RUN.format(name, "all") for name in ("objects", "chance", "cues")),
    *(f"run {name} --track cvr --config quadrilaterals" for name in _ON_QUADRILATERALS),
    *(_RUN.format(name, "few_shot") for name in _ON_MAIN_BOARDS),
    *(
        _RUN.format(f"{name} --param examples=False", "few_shot")
        for name in (*BACKBONES, UNTRAINED[0])
    ),
    *(f"{_TRAINED.format(name, 'few_shot')} --name '{name} (trained head)'" for name in BACKBONES),
    *(_TRAINED.format(name, "few_shot") for name in ("scl", "wren")),
    *(
        f"run {name} --track cvr --config {config}"
        for name in ("chance", "cues")
        for config in ("few_shot --test-gen", "elementary", *_COMPOSITIONS)
    ),
    _RUN.format("chance --param learns=False", "elementary"),
    "train scl --config elementary --precision fp32",
    "train wren --config elementary --training joint --precision fp32",
    *(f"train scl --config {task} --curriculum forward --precision fp32" for task in _COMPOSITIONS),
    *(kind.format(name, "elementary") for kind in (_RUN, _TRAINED) for name in BACKBONES),
)

ON_ORIGINAL = tuple(
    f"run {name} --track cvr --config few_shot" for name in ("objects", "chance", "cues")
)
"""Each needs `--data-dir`, with pictures from the original CVR's generator: 20 training and 40 test
problems a task. Those are not ours to ship."""

_ON_BATTERY = (
    *("pixels", "highpass", "tuned_filter", "domijan", "pixel_decoder"),
    *("hybrid", "odog", "lodog", "lodog_paper", "flodog", "flodog_paper"),
    *_ON_MAIN_BOARDS,
)
_ON_ILLUSIONS = ("border_contrast", "border_assimilation", *UNTRAINED[1:], SMOLVLM)

_BRIGHTNESS = (
    *(f"run {name} --track brightness" for name in _ON_BATTERY),
    *(f"run {name} --track brightness --config illusions" for name in _ON_ILLUSIONS),
)


def _runs(config: str, *models: str) -> list[str]:
    return [f"run {model} --track search --config {config}" for model in models]


_SEARCH = (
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
        "guided --param similarity=None",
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
        CONVNEXT,
        VIT,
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
        "colour_and_size",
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

COMMANDS = (*_CVR, *_BRIGHTNESS, *_SEARCH)
