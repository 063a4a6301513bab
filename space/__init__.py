"""The leaderboard. Imports point down this list.

server, publishing   the running server; the Space's files and the static site
app                  the Gradio page
pages                the HTML of boards, models, Explore and Try it
uploads, guards      reading and scoring strangers' files; what the server refuses
"""
