"""The leaderboard. Imports point down this list.

server, publishing   the running server; the Space's files and the static site
app                  the Gradio page
pages                the HTML of boards and models
uploads, sessions    strangers' uploads; Explore and Try it
"""
