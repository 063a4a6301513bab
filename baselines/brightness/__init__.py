"""Models of brightness perception."""

from sightbench.baselines import ModelEntry

MODELS = (
    ModelEntry(
        "hybrid",
        f"{__name__}.hybrid:Hybrid",
        "our own: integrates edges, which nearby edges weaken; it learns in folds",
    ),
    ModelEntry(
        "odog",
        f"{__name__}.odog:Odog",
        "oriented filters, each orientation normalised over the whole image",
        demo=True,
    ),
    ModelEntry("lodog", f"{__name__}.odog:Lodog", "ODOG normalised in a window, as BRENCH has it"),
    ModelEntry(
        "flodog", f"{__name__}.odog:Flodog", "ODOG normalised by place and scale, as BRENCH has it"
    ),
    ModelEntry("lodog_paper", f"{__name__}.odog:LodogPaper", "LODOG with its authors' settings"),
    ModelEntry("flodog_paper", f"{__name__}.odog:FlodogPaper", "FLODOG with its authors' settings"),
    ModelEntry("domijan", f"{__name__}.domijan:Domijan", "filling-in between boundaries"),
    ModelEntry("highpass", f"{__name__}.simple:Highpass", "the image minus its local mean"),
    ModelEntry(
        "tuned_filter",
        f"{__name__}.simple:TunedFilter",
        "a two-line filter that was tuned on the 42 illusions, to show what that is worth",
    ),
    ModelEntry("pixels", f"{__name__}.simple:Pixels", "trivial: the image itself", demo=True),
    ModelEntry(
        "pixel_decoder",
        f"{__name__}.decoder:PixelDecoder",
        "the backbones' reflectance decoder, on raw pixel neighbourhoods",
    ),
    ModelEntry(
        "border_contrast",
        f"{__name__}.simple:BorderContrast",
        "trivial: the target with the darker border is the brighter",
    ),
    ModelEntry(
        "border_assimilation",
        f"{__name__}.simple:BorderAssimilation",
        "trivial: the target with the lighter border is the brighter",
    ),
)
