"""The leaderboard. Imports point down this list.

server, publishing   the running server; the Space's files and the static site
app                  the Gradio page
pages                the HTML of boards and models
intake, visits       strangers' uploads; Explore and Try it
leaderboard          entries ranked on boards
store                submissions and their results, in a folder or a Hub dataset
"""
