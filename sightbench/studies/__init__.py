"""From a model to its report card, and from several models to a table and figures."""
