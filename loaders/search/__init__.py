"""Search datasets: ViSioNS folders, generated displays and importers."""
