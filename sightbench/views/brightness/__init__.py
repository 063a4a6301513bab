"""The brightness track's figures, gallery, playground and starter kits."""
