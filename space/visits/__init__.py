"""Explore and Try it, without Gradio."""
