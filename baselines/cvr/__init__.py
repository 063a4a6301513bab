"""Models for the CVR track."""

from sightbench.baselines.entry import ModelEntry

MODELS = (
    ModelEntry("chance", f"{__name__}.trivial:Chance", "guesses (trivial)", demo=True),
    ModelEntry(
        "cues",
        f"{__name__}.trivial:Cues",
        "the panel that stands out in ink, centroid, colour or components (trivial)",
        demo=True,
    ),
)
