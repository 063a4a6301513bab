"""Loading a model, and running it on any track."""
