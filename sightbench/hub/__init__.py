"""Publishing to a Hugging Face Hub, keeping a store there, and submitting to a server."""
