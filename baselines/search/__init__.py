"""The search models."""

from __future__ import annotations

from sightbench.baselines import ModelEntry

_HERE = "sightbench.baselines.search"
_BAYESIAN = f"{_HERE}.bayesian:BayesianSearcher"
_RESNET18 = {"backbone": "timm/resnet18.a1_in1k"}

_ON_A_BACKBONE = (
    ModelEntry("ivsn", f"{_HERE}.ivsn:IVSN", "zero-shot attention from VGG16's features"),
    ModelEntry(
        "nnibs",
        _BAYESIAN,
        "the ideal Bayesian searcher with IVSN's attention",
        {"similarity": "ivsn", "rule": "ideal"},
    ),
    ModelEntry(
        "elm_base",
        _BAYESIAN,
        "entropy limit minimisation with ResNeXt-101's features",
        {"similarity": "elm", "rule": "elm"},
    ),
    ModelEntry(
        "elm_final",
        _BAYESIAN,
        "elm_base with peripheral vision and forgetting",
        {"similarity": "elm", "rule": "elm", "update": "fading"},
    ),
)

MODELS = (
    ModelEntry("guided", f"{_HERE}.guided:Guided", "learned from saliency, similarity and history"),
    ModelEntry(
        "deep_guided", f"{_HERE}.deep_guided:DeepGuided", "guided, with ResNet-18's features too"
    ),
    ModelEntry("uniform", f"{_HERE}.trivial:Uniform", "every pixel alike", demo=True),
    ModelEntry("center_bias", f"{_HERE}.trivial:CenterBias", "where people look in free viewing"),
    ModelEntry(
        "blind", f"{_HERE}.trivial:Blind", "near the centre and the last fixation", demo=True
    ),
    ModelEntry("habit", f"{_HERE}.guided:Habit", "guided without the scene: how eyes move"),
    ModelEntry("template", f"{_HERE}.guided:Template", "habit and the best pixel match"),
    ModelEntry("random_items", f"{_HERE}.trivial:RandomItems", "scripted: items in random order"),
    ModelEntry(
        "colour_and_size", f"{_HERE}.trivial:ColourAndSize", "scripted: blobs by colour and ink"
    ),
    ModelEntry("jump_to_box", f"{_HERE}.trivial:JumpToBox", "scripted: one saccade to the box"),
    ModelEntry("walk_to_box", f"{_HERE}.trivial:WalkToBox", "scripted: by the centre to the box"),
    ModelEntry(
        "other_people",
        f"{_HERE}.guided:OtherPeople",
        "the ceiling: guided, and where the others looked in the scene",
    ),
    ModelEntry(
        "gold_standard", f"{_HERE}.trivial:GoldStandard", "ViSioNS's density of the other people"
    ),
    ModelEntry("greedy", _BAYESIAN, "the greedy Bayesian searcher with correlation", demo=True),
    ModelEntry(
        "cibs", _BAYESIAN, "the ideal Bayesian searcher with correlation", {"rule": "ideal"}
    ),
    ModelEntry(
        "sibs",
        _BAYESIAN,
        "the ideal Bayesian searcher with structural similarity",
        {"similarity": "ssim", "rule": "ideal"},
    ),
    ModelEntry("eccnet", f"{_HERE}.eccnet:EccNet", "VGG16 with coarser pooling in the periphery"),
    *_ON_A_BACKBONE,
    *(
        ModelEntry(
            f"{entry.name}-resnet18",
            entry.factory,
            f"{entry.name} with ResNet-18 in place of the paper's network",
            {**entry.preset, **_RESNET18},
        )
        for entry in _ON_A_BACKBONE
    ),
)
