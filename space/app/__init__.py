"""The Gradio page, which holds the HTML of `pages` and the tabs that have controls."""
