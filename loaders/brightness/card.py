"""The dataset card of the brightness stimuli."""

from sightbench.loaders.brightness.configs import CONFIGS
from sightbench.loaders.export import Card

_CONFIG_ROWS = "\n".join(f"| `{name}` | {about} |" for name, about in CONFIGS.items())

CARD = Card(
    title="sightbench brightness",
    license="other",
    tags=("vision", "psychophysics", "brightness", "illusions"),
    body=f"""
Of two patches that are physically equal, which looks brighter? These are brightness illusions, each
with numbered targets and, where it is known, the direction in which people see them differ.

| Config | Holds |
|---|---|
{_CONFIG_ROWS}

| Column | Holds |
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

The sweeps have a further column for each parameter. In a comparison, `expected_sign` is 1 where
`target_a` looks brighter than `target_b`, −1 for the reverse, 0 for no reliable effect, and null
where nothing is known. `basis` is `measured`, `reported`, `transferred` from a related figure,
`conflicting` or `unknown`, and `source` names the study. `effect_size` is an unsigned brightness
match. `observer_score` is the share of observers who saw that direction, with ties counting half.

To be scored, write a CSV with `id`, `target` and your model's `value` for that target, and run
`sightbench score FILE --track brightness --config NAME`.
""",
    credit="""
The images are drawn by stimupy 1.2.0 after the papers below; sightbench draws the two sweeps.
stimupy is under the GNU GPL, version 2, and states no terms for the images that it draws, nor for
the figures and measurements that it carries, Murray's among them. So no licence is claimed here.
Please cite the sources that you use.

| Source | Gives |
|---|---|
| Schmittwilken, Maertens and Vincent (2023), Journal of Open Source Software 8(86) | stimupy |
| Robinson, Hammon and de Sa (2007), Vision Research 47(12) | stimuli |
| Domijan (2015), Frontiers in Human Neuroscience 9:93 | stimuli |
| Murray (2020), Journal of Vision 20(7):28 | stimuli and directions |
| Bindman and Chubb (2004) | stimuli |
| Allaham (2022), B.Sc. thesis, TU Berlin (not peer reviewed) | directions, from 16 observers |
| Foley and McCourt (1985), JOSA A 2(7) | the direction of grating induction |
| Blakeslee, McCourt and colleagues, as stimupy carries them | effect sizes |

The mapping of their figures to target numbers, the transferred directions and the families are
model-labelled.
""",
    example="""
image, mask = np.array(row["image"]), np.array(row["target_mask"])
first, second = image[mask == 1].mean(), image[mask == 2].mean()
""",
    size="6 MB for all configs.",
)
