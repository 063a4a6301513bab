"""The search track's figures, gallery, playground and starter kits."""
