"""The published CVR results (Zerroug et al. 2022)."""

from __future__ import annotations

from sightbench.core.result import ReportedRow

_SOURCE = (
    "Zerroug et al. 2022, on all 103 tasks and the original stimuli. Their table heads these "
    "figures AUC and SES. We show them exchanged: a rising curve has SES below AUC, yet all 14 "
    "rows print the reverse."
)

# (SES, AUC) in per cent.
_PUBLISHED = {
    ("individual", "scratch"): {
        "ResNet-50": (33.7, 34.9),
        "ViT-small": (31.3, 31.7),
        "SCL": (29.9, 30.3),
        "WReN": (33.4, 34.1),
        "SCL-ResNet-18": (38.4, 39.5),
    },
    ("joint", "scratch"): {
        "ResNet-50": (36.0, 38.4),
        "ViT-small": (28.4, 28.7),
        "SCL": (32.2, 33.9),
        "WReN": (30.9, 32.0),
        "SCL-ResNet-18": (37.6, 40.4),
    },
    ("individual", "pretrained"): {"ResNet-50": (52.4, 54.5), "ViT-small": (54.9, 56.4)},
    ("joint", "pretrained"): {"ResNet-50": (57.0, 59.6), "ViT-small": (44.7, 46.3)},
}


REPORTED = tuple(
    ReportedRow(
        f"{name} (all 103 tasks{', MoCo-v3' if weights == 'pretrained' else ''})",
        {"SES": ses / 100, "AUC": auc / 100},
        _SOURCE,
        {"Training": training, "Weights": weights, "Schedule": "full"},
    )
    for (training, weights), rows in _PUBLISHED.items()
    for name, (ses, auc) in rows.items()
)
