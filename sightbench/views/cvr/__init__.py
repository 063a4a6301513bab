"""The cvr track's figures, gallery, playground and starter kits."""

SCORE_IN_WORDS = "The share of right answers on the 45 tasks that people did, from 20 examples."
SCORE_GROUPS = {
    "Elementary and composed tasks": ("accuracy_elementary", "accuracy_composed"),
    "By relation": ("relation_",),
    "Finding hard what people find hard": ("difficulty_r",),
}
