"""The dataset card of the brightness stimuli."""

from sightbench.loaders.export import Card

CARD = Card(
    title="sightbench brightness",
    license="other",
    tags=("vision", "psychophysics", "brightness", "illusions"),
    body="""
Brightness illusions, each with numbered targets and the direction in which people see them differ.

| Column | Content |
|---|---|
| `id` | what predictions are filed under |
| `name`, `collection` | stimupy's name for the stimulus, and its set |
| `turned` | whether it is the copy turned by 180°, with its target numbers exchanged |
| `image` | rows of intensities in [0, 1] |
| `target_mask` | 0 for the background, and 1, 2, … for the targets |
| `ppd` | pixels per degree of visual angle |
| `preview` | an 8-bit picture to look at, not to give to a model |
| `comparisons` | pairs of targets, with what people see |
| `stratum`, `family` | the groups of the stimuli that count toward `agreement` |

In a comparison, `expected_sign` is 1 where `target_a` looks brighter than `target_b`, −1 for the
reverse, 0 for no reliable effect, and null where nothing is known. `basis` is `measured`,
`reported`, `transferred` from a related figure, `conflicting` or `unknown`, and `source` names the
study. `effect_size` is an unsigned brightness match. `observer_score` is the share of observers
who saw that direction, with ties counting half.

## Sources

The images are drawn by stimupy 1.2.0 (GPL-2.0, which says nothing of its images) after Robinson,
Hammon and de Sa (2007), Domijan (2015), Murray (2020), and Bindman and Chubb (2004). sightbench
draws the two sweeps. Directions are from Allaham (2022), Murray (2020), and Foley and McCourt
(1985), and effect sizes from Blakeslee, McCourt and colleagues. The mapping of their figures to
target numbers, the transferred directions and the families are model-labelled.
""",
)
