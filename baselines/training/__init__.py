"""Training on accelerate: one loop, its checkpoints, MoCo-v3, experiments and grids."""
