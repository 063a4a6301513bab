"""The most that a file of scanpaths may hold, beside the limits on any file."""

SCANPATH_FIXATIONS = 5_000
SCANPATHS_A_TRIAL = 1_000
