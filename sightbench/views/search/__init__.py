"""The search track's figures, gallery, playground and starter kits."""

SCORE_IN_WORDS = (
    "How well a model predicts people's next fixation, in bits. People's value is how well they "
    "predict each other."
)
FIGURES_OF_DATA = ("scanpaths", "maps")
