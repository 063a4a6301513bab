"""The brightness track's figures, gallery, playground and starter kits."""

SCORE_IN_WORDS = (
    "How well a model predicts people in three experiments. The pixel values score 0, and the best "
    "that people's data allow is 1."
)
