"""What goes into the templates, for the server and the static site alike."""
