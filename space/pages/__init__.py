"""The HTML of the boards and the models, for the server and the static site alike."""
