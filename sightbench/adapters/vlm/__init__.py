"""Vision-language models, run here through transformers or asked on a server."""
