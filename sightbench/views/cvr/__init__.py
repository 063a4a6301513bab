"""The cvr track's figures, gallery, playground and starter kits."""

SCORE_IN_WORDS = "The share of right answers on the 45 tasks that people did, from 20 examples."
