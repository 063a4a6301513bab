"""The cvr track's figures, gallery, playground and starter kits."""
