"""A server of a test's own, for those that stop it or give it other settings."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from gradio_client import Client, handle_file


@contextmanager
def serving(*arguments, cwd, port=None, **variables):
    """Run Python with these arguments. The process has the `url` at which it serves."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = port or probe.getsockname()[1]
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port), "TMPDIR": str(cwd)} | variables
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.url, process.port = f"http://127.0.0.1:{port}/", port
            assert any(f"is at {process.url}" in line for line in process.stdout)
            yield process
        finally:
            process.kill()  # Asked to stop, it would wait some seconds for its clients.


@contextmanager
def connected(url, **options):
    client = Client(url, verbose=False, analytics_enabled=False, token=False, **options)
    try:
        yield client
    finally:
        client.close()


def send(client, path, name="", config="task_size", track="cvr", options=""):
    return client.predict(handle_file(path), name, track, config, options, api_name="/submit")
