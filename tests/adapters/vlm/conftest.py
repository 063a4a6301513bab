import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from sightbench.adapters.vlm import connection


@pytest.fixture(autouse=True)
def replies_folder(tmp_path, monkeypatch):
    """No test finds another's replies, or the user's key. Drawn stimuli are still shared."""
    monkeypatch.setenv("SIGHTBENCH_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(connection, "RETRIES", 2)
    return tmp_path / "replies"


@pytest.fixture
def panels():
    return np.random.default_rng(0).integers(0, 256, (6, 4, 16, 16, 3), dtype=np.uint8)


@pytest.fixture
def targets():
    """The arguments of `judge`, for a left and a right square."""
    numbers = np.zeros((32, 32), np.uint8)
    numbers[12:20, 4:12], numbers[12:20, 20:28] = 1, 2
    return np.where(numbers > 0, 0.5, 0).astype(np.float32), 8, numbers == 1, numbers == 2


class ChatServer(ThreadingHTTPServer):
    """`answer(body)` gives a text, a completion, (status, content, headers), or None: no reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda body: "A"
        self.bodies, self.keys, self.headers = [], [], []
        self.model, self.listed = "seer-2026-01", "seer"

    def answer_in_turn(self, *answers):
        waiting = list(answers)
        self.answer = lambda body: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def completion(self, text, tokens=None, **choice):
        """`tokens` are (token, {alternative: probability})."""
        choice |= {"message": {"role": "assistant", "content": text}, "logprobs": None}
        if tokens:
            choice["logprobs"] = {"content": [_token(*token) for token in tokens]}
        return {"model": self.model, "choices": [choice]}

    @staticmethod
    def pictures(body):
        parts = [part for part in body["messages"][0]["content"] if part["type"] == "image_url"]
        files = [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts]
        return [np.asarray(Image.open(io.BytesIO(file))) for file in files]


def _token(token, chances):
    top = [{"token": other, "logprob": float(np.log(p))} for other, p in chances.items()]
    return {"token": token, "logprob": float(np.log(chances[token])), "top_logprobs": top}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.server.headers.append(str(self.headers))
        found = self.path == "/v1/models"
        self._send(*(200, {"data": [{"id": self.server.listed}]}) if found else (404, "Not Found"))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.headers.append(str(self.headers))
        found = self.path == "/v1/chat/completions"
        answer = self.server.answer(body) if found else (404, "Not Found")
        if isinstance(answer, str):
            answer = self.server.completion(answer)
        if answer is not None:
            self._send(*answer if isinstance(answer, tuple) else (200, answer))

    def _send(self, status, content, headers=None):
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        usual = {"Content-Length": len(data), "Content-Type": "application/json"}
        for name, value in (usual | (headers or {"Retry-After": 0.001})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def start_server():
    started = []

    def start():
        started.append(ChatServer())
        threading.Thread(target=started[-1].serve_forever, args=(0.01,), daemon=True).start()
        return started[-1]

    yield start
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.fixture
def server(start_server):
    return start_server()
