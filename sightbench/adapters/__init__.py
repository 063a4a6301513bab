"""From a torch module, a Hub backbone or a vision-language model to the tracks' protocols."""
