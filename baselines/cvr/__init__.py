"""Models for the CVR track."""

from sightbench.baselines import ModelEntry

_LEARNERS = f"{__name__}.learners"

MODELS = (
    ModelEntry(
        "objects",
        f"{__name__}.objects.model:Objects",
        "finds the outlines and learns which relation matters (engineered)",
    ),
    ModelEntry("chance", f"{__name__}.trivial:Chance", "guesses (trivial)", demo=True),
    ModelEntry(
        "cues",
        f"{__name__}.trivial:Cues",
        "the panel that stands out in ink, centroid, colour or components (trivial)",
        demo=True,
    ),
    ModelEntry(
        "ink_overlap",
        f"{__name__}.trivial:InkOverlap",
        "the panel whose ink overlaps the others' least (trivial)",
    ),
    ModelEntry(
        "moments",
        f"{__name__}.trivial:Moments",
        "the shape whose noisy moments stand out (trivial)",
    ),
    ModelEntry("scl", f"{_LEARNERS}:Scl", "Scattering Compositional Learner (to train)"),
    ModelEntry("wren", f"{_LEARNERS}:Wren", "Wild Relation Network (to train)"),
    ModelEntry("scl_resnet18", f"{_LEARNERS}:SclResnet18", "SCL on a ResNet-18 (to train)"),
    ModelEntry("resnet50", f"{_LEARNERS}:Resnet50", "ResNet-50, by panel similarity (to train)"),
    ModelEntry("vit_small", f"{_LEARNERS}:VitSmall", "ViT-small, by panel similarity (to train)"),
)
