"""The brightness track's figures, gallery, playground and starter kits."""

SCORE_IN_WORDS = (
    "How well a model predicts people in three experiments. The pixel values score 0, and the best "
    "that people's data allow is 1."
)
SCORE_GROUPS = {
    "By family of illusion (model-labelled)": ("family_",),
    "Effect sizes, controls and doubtful directions": (
        *("size_", "control_", "murray_"),
        *("share_transferred", "share_conflicting"),
    ),
}
