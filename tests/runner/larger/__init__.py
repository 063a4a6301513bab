"""A toy track, which shows all that a new one needs: of two discs, which is the larger?"""
