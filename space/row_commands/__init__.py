"""The command that makes each shipped row, a module a track."""

BACKBONES = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "facebook/dinov2-small")
UNTRAINED = tuple(f"{name} --param pretrained=False" for name in BACKBONES)
