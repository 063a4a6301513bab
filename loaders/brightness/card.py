"""The dataset card of the brightness stimuli."""

from sightbench.loaders.brightness.builder import with_pictures
from sightbench.loaders.brightness.configs import CONFIGS
from sightbench.loaders.export import Card

_CONFIG_ROWS = "\n".join(f"| `{name}` | {about} |" for name, about in CONFIGS.items())

_COLUMNS = """
| Column | Holds |
|---|---|
| `id` | what predictions are filed under |
| `name`, `collection` | the stimulus's name, and its set |
| `turned` | whether it is the copy turned by 180°, with its target numbers exchanged |
| `transposed` | whether it is the copy with rows and columns exchanged |
| `image` | rows of linear intensities in [0, 1] |
| `image_float32` | on the Hub, in place of `image`: a PNG with a float32 in each pixel's 4 bytes |
| `target_mask` | 0 for the background, and 1, 2, … for the targets |
| `ppd` | pixels per degree of visual angle |
| `preview` | an 8-bit picture to look at, not to give to a model |
| `comparisons` | pairs of targets, with the direction that people see |
| `stratum`, `family` | the groups of the stimuli that count toward `agreement` |
| `condition`, `sample` | with matches: the condition, and the number of its image or noise mask |
| `stands_for` | where an image has one target: whether that is target 1 or 2 of the condition |
| `observer_effects` | each observer's match to target 1 minus that to target 2, in the condition |
| `chose_first`, `choices` | with choices: how many were of target 1, and how many there were |
| `pixel_difference` | with choices: the intensity of target 1 minus that of target 2 |

In a comparison, `expected_sign` is 1 where `target_a` looks brighter than `target_b`, −1 for the
reverse, 0 for no reliable effect, and null where no direction is given. `basis` is `measured`,
`reported`, `transferred` from a related figure, `conflicting` or `unknown`, and `source` names the
study. `effect_size` is an unsigned brightness match. `observer_score` is the share of observers who
side with the majority of the others, with ties counting half.
"""
_EXAMPLE = """
image, mask = np.array(row["image"]), np.array(row["target_mask"])
means = [image[mask == target].mean() for target in range(1, mask.max() + 1)]
"""
_SCORING = """
metric = evaluate.load("METRICS/target_difference")  # Its card scores the whole battery.
scores = metric.compute(predictions=[means], references=[row["comparisons"][0]["expected_sign"]])
"""

OWN_CARD = Card(
    track="brightness",
    title="A brightness experiment",
    license="other",
    tags=("vision", "psychophysics", "brightness"),
    body=f"Images with numbered targets, and a summary of what observers saw in them.\n{_COLUMNS}",
    credit="The images and the answers are the experimenter's. State their source and terms here.",
    example=_EXAMPLE,
)

CARD = Card(
    track="brightness",
    title="sightbench brightness",
    license="other",
    tags=("vision", "psychophysics", "brightness", "illusions"),
    body=f"""
Which of two patches looks brighter, and by how much? These are brightness illusions, each with
numbered targets and, where they are known, people's directions, matches or choices.

| Config | Holds |
|---|---|
{_CONFIG_ROWS}
{_COLUMNS}
A config has a further column for each parameter of its images. In `betz2015`, target 1 lies in a
dark bar and target 2 in a light one, effects are in cd/m², and a `noise_cpd` of 0 is no noise. In
`illusion_game`, a positive `strength` makes the physically lighter target look darker.

To be scored, write a CSV with `id`, `target` and your model's `value` for that target, and run
`sightbench score FILE --track brightness --config NAME`.
""",
    credit="""
The images are drawn by stimupy 1.2.0 after the papers below; sightbench draws the two sweeps,
`betz2015` and `illusion_game`. The human data of the last two state no licence, and only their
means by condition or observer are here.
stimupy is under the GNU GPL, version 2, and states no terms for the images that it draws, nor for
the figures and measurements that it carries, Murray's among them. So no licence is claimed here.
Please cite the sources that you use.

| Source | Gives |
|---|---|
| Schmittwilken, Maertens and Vincent (2023), Journal of Open Source Software 8(86) | stimupy |
| Robinson, Hammon and de Sa (2007), Vision Research 47(12) | stimuli |
| Domijan (2015), Frontiers in Human Neuroscience 9:93 | stimuli |
| Murray (2020), Journal of Vision 20(7):28 | stimuli and directions |
| Betz et al. (2015), Journal of Vision 15(14):1 | matches, from 11 observers |
| Makowski and others, the Illusion Game | choices, from 9 observers in an early part of the study |
| Bindman and Chubb (2004) | stimuli |
| Allaham (2022), B.Sc. thesis, TU Berlin (not peer reviewed) | directions, from 16 observers |
| Foley and McCourt (1985), JOSA A 2(7) | the direction of grating induction |
| Blakeslee, McCourt and colleagues, as stimupy carries them | effect sizes |

The mapping of their figures to target numbers, the transferred directions and the families are
model-labelled.
""",
    example=_EXAMPLE,
    scoring=_SCORING,
    for_viewer=with_pictures,
    hub_example=_EXAMPLE.replace('["image"])', '["image_float32"]).view("<f4")[..., 0]'),
    size="All configs take about 350 MB, nearly all of it the noise of betz2015.",
)
