"""A Hugging Face Hub on the loopback interface, for the real client.

It follows the client's source, not the Hub itself. It has one branch, and neither Xet nor pull
requests. A test gets it with `from tests.hub.loopback import hub`.
"""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import yaml

TOKENS = {"alice": "hf_made_up_for_alice", "bob": "hf_made_up_for_bob"}
ORGANIZATIONS = {"lab": ["alice"]}
_LFS_SUFFIXES = (".parquet", ".safetensors", ".whl")
_DATE = "2025-01-01T00:00:00.000Z"


class Refusal(Exception):
    def __init__(self, status, message, code=None):
        self.status, self.message, self.code = status, message, code


@dataclass
class Repo:
    kind: str
    id: str
    private: bool = False
    sdk: str | None = None
    host: str | None = None
    variables: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    commits: dict = field(default_factory=dict)
    """Each commit's files, by its id, the oldest first."""

    @property
    def head(self):
        return next(reversed(self.commits))

    @property
    def files(self):
        return self.commits[self.head]

    @property
    def path(self):
        return self.id if self.kind == "model" else f"{self.kind}s/{self.id}"

    def commit(self, changes):
        """Add files by path. None deletes one."""
        files = (self.files if self.commits else {}) | changes
        name = hashlib.sha1(f"{self.path} {len(self.commits)}".encode()).hexdigest()
        self.commits[name] = {path: data for path, data in files.items() if data is not None}
        return name

    def resolve(self, revision):
        name = self.head if revision in (None, "main") else self.tags.get(revision, revision)
        if name not in self.commits:
            raise Refusal(404, "Invalid rev id", "RevisionNotFound")
        return name

    def check_out(self, folder):
        for path, data in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        return folder


def _is_lfs(path, start):
    return path.endswith(_LFS_SUFFIXES) or b"\0" in start[:512]


def _describe(path, data):
    entry = {"type": "file", "path": path, "size": len(data)}
    if _is_lfs(path, data):
        digest = hashlib.sha256(data).hexdigest()
        spec = "version https://git-lfs.github.com/spec/v1"
        pointer = f"{spec}\noid sha256:{digest}\nsize {len(data)}\n".encode()
        entry["lfs"] = {"oid": digest, "size": len(data), "pointerSize": len(pointer)}
        data = pointer
    return entry | {"oid": hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()}


def _content_id(path, data):
    entry = _describe(path, data)
    return entry.get("lfs", entry)["oid"]


def _header(text):
    found = re.match(r"---\n(.*?)\n---\n", text, re.DOTALL)
    return yaml.safe_load(found[1]) if found else {}


def _tree(files):
    folders = {parent.as_posix() for path in files for parent in Path(path).parents} - {"."}
    entries = [{"type": "directory", "path": path, "oid": "0" * 40, "size": 0} for path in folders]
    entries += [_describe(path, data) for path, data in files.items()]
    return sorted(entries, key=lambda entry: entry["path"])


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    user: str | None

    @property
    def json(self):
        return json.loads(self.body)


class LoopbackHub:
    """`repos` holds a `Repo` by (kind, id), and `requests` every `Request` so far.

    `before` is called with each request first. It may raise a `Refusal`, or commit as a rival.
    `grants` has what whoami says of a user's token, where that is not the role "write".
    """

    tokens = TOKENS

    def __init__(self, endpoint, home):
        self.endpoint, self.home = endpoint, home
        self.repos, self.requests, self.lfs = {}, [], {}
        self.before = lambda request: None
        self.grants = {}
        self._lock = threading.RLock()

    def create(self, kind, repo_id, files=None, **settings):
        repo = self.repos[kind, repo_id] = Repo(kind, repo_id, **settings)
        repo.commit({".gitattributes": b"*.parquet filter=lfs diff=lfs merge=lfs -text\n"})
        if files:
            repo.commit(files)
        return repo

    def environment(self, user="alice"):
        """The variables that aim another process here, logged in as `user`, or with None not."""
        return {
            "HF_ENDPOINT": self.endpoint,
            "HF_TOKEN": TOKENS[user] if user else "",
            "HF_HOME": str(self.home),
            "HF_HUB_CACHE": str(self.home / "hub"),
            "HF_TOKEN_PATH": str(self.home / "token"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "no_proxy": "127.0.0.1",
        }

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
        self.before(request)
        for method, pattern, route in _ROUTES:
            found = re.fullmatch(pattern, request.path)
            if found and method == request.method.replace("HEAD", "GET"):
                parts = {name: unquote(part) for name, part in found.groupdict().items() if part}
                with self._lock:
                    if "id" in parts:
                        kind = parts.pop("kind", "model")
                        parts["repo"] = self._visible(kind, parts.pop("id"), request.user)
                    return route(self, request, **parts)
        raise Refusal(404, f"The loopback Hub has no route for {request.method} {request.path}")

    def _visible(self, kind, repo_id, user):
        repo = self.repos.get((kind, repo_id))
        if repo is None or (repo.private and not self._owns(user, repo_id)):
            raise Refusal(404 if user else 401, "Repository not found", "RepoNotFound")
        return repo

    def _owns(self, user, repo_id):
        owner = repo_id.partition("/")[0]
        return user == owner or user in ORGANIZATIONS.get(owner, ())

    def _check_writer(self, request, repo_id):
        if request.user is None:
            raise Refusal(401, "Invalid credentials in Authorization header")
        if not self._owns(request.user, repo_id):
            raise Refusal(403, f"You don't have the rights to write to {repo_id}")

    def _whoami(self, request):
        if request.user is None:
            raise Refusal(401, "Invalid credentials in Authorization header")
        groups = [{"name": name} for name, who in ORGANIZATIONS.items() if request.user in who]
        auth = {"accessToken": self.grants.get(request.user, {"role": "write"})}
        return {"type": "user", "name": request.user, "orgs": groups, "auth": auth}

    def _create(self, request):
        asked = request.json
        kind = asked.get("type", "model")
        repo_id = f"{asked['organization'] or request.user}/{asked['name']}"
        self._check_writer(request, repo_id)
        url = {"url": f"{self.endpoint}/{Repo(kind, repo_id).path}"}
        if (kind, repo_id) in self.repos:
            return 409, {}, json.dumps(url | {"error": "You already created this repo"}).encode()
        settings = {
            name: {pair["key"]: pair["value"] for pair in asked.get(name, ())}
            for name in ("variables", "secrets")
        }
        private = asked.get("visibility") == "private"
        self.create(kind, repo_id, private=private, sdk=asked.get("sdk"), **settings)
        return url

    def _validate(self, request):
        try:
            _header(request.json["content"])
        except yaml.YAMLError as error:
            return 400, {}, json.dumps({"errors": [{"message": str(error)}]}).encode()
        return {}

    def _info(self, request, repo, revision=None):
        commit = repo.resolve(revision)
        files = repo.commits[commit]
        return {
            "id": repo.id,
            "sha": commit,
            "private": repo.private,
            "lastModified": _DATE,
            "siblings": [{"rfilename": path} for path in files],
            "cardData": _header(files.get("README.md", b"").decode()),
            "sdk": repo.sdk,
            "host": repo.host,
        }

    def _list(self, request, repo, revision, folder=""):
        prefix = f"{folder}/" if folder else ""
        tree = _tree(repo.commits[repo.resolve(revision)])
        below = [entry for entry in tree if entry["path"].startswith(prefix)]
        if folder and not below:
            raise Refusal(404, f"{folder} does not exist", "EntryNotFound")
        recursive = request.query.get("recursive", [""])[0].lower() == "true"
        return [entry for entry in below if recursive or "/" not in entry["path"][len(prefix) :]]

    def _paths(self, request, repo, revision):
        asked = parse_qs(request.body.decode()).get("paths", [])
        tree = _tree(repo.commits[repo.resolve(revision)])
        return [entry for entry in tree if entry["path"] in asked]

    def _download(self, request, repo, revision, path):
        commit = repo.resolve(revision)
        data = repo.commits[commit].get(path)
        if data is None:
            raise Refusal(404, "Entry not found", "EntryNotFound")
        headers = {"X-Repo-Commit": commit, "ETag": f'"{_content_id(path, data)}"'}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            first, last = int(part[1]), min(int(part[2] or len(data)), len(data) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
            return 206, headers, data[first : last + 1]
        return 200, headers, data

    def _preupload(self, request, repo):
        self._check_writer(request, repo.id)
        answers = []
        for file in request.json["files"]:
            path = file["path"]
            mode = "lfs" if _is_lfs(path, base64.b64decode(file["sample"])) else "regular"
            known = _content_id(path, repo.files[path]) if path in repo.files else None
            answers.append({"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": known})
        return {"files": answers}

    def _lfs_batch(self, request, repo):
        self._check_writer(request, repo.id)
        objects = request.json["objects"]
        for wanted in objects:
            if wanted["oid"] not in self.lfs:
                wanted["actions"] = {"upload": {"href": f"{self.endpoint}/lfs/{wanted['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def _lfs_put(self, request, digest):
        if hashlib.sha256(request.body).hexdigest() != digest:
            raise Refusal(400, "The content does not have this digest")
        self.lfs[digest] = request.body
        return {}

    def _commit(self, request, repo):
        self._check_writer(request, repo.id)
        changes = {}
        for line in map(json.loads, request.body.splitlines()):
            value = line["value"]
            match line["key"]:
                case "header" if not repo.head.startswith(value.get("parentCommit", "")):
                    raise Refusal(412, "A commit has happened since. Please refresh and try again.")
                case "file":
                    changes[value["path"]] = base64.b64decode(value["content"])
                case "lfsFile":
                    changes[value["path"]] = self.lfs[value["oid"]]
                case "deletedFile" if value["path"] not in repo.files:
                    raise Refusal(404, "A file with this name doesn't exist", "EntryNotFound")
                case "deletedFile":
                    changes[value["path"]] = None
                case "deletedFolder":
                    prefix = value["path"].rstrip("/") + "/"
                    changes |= {path: None for path in repo.files if path.startswith(prefix)}
        name = repo.commit(changes)
        return {"commitOid": name, "commitUrl": f"{self.endpoint}/{repo.path}/commit/{name}"}

    def _check_access(self, request, repo, write=None):
        if write:
            self._check_writer(request, repo.id)
        return {}

    def _settings(self, request, repo, group):
        self._check_writer(request, repo.id)
        settings = getattr(repo, group)
        if request.method == "POST":
            settings[request.json["key"]] = request.json["value"]
        shown = group == "variables"
        return {key: {"value": value} if shown else {} for key, value in settings.items()}


_ID = r"(?P<id>[\w.-]+/[\w.-]+)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_ID}"
_WEB = rf"/((?P<kind>dataset|space)s/)?{_ID}"
_REVISION = r"(?P<revision>[^/]+)"
_ROUTES = [
    ("GET", "/api/whoami-v2", LoopbackHub._whoami),
    ("POST", "/api/repos/create", LoopbackHub._create),
    ("POST", "/api/validate-yaml", LoopbackHub._validate),
    ("GET", rf"{_API}(/revision/{_REVISION})?", LoopbackHub._info),
    ("GET", rf"{_API}/tree/{_REVISION}(/(?P<folder>.*))?", LoopbackHub._list),
    ("POST", rf"{_API}/paths-info/{_REVISION}", LoopbackHub._paths),
    ("POST", rf"{_API}/preupload/main", LoopbackHub._preupload),
    ("POST", rf"{_API}/commit/main", LoopbackHub._commit),
    ("GET", rf"{_API}/auth-check(?P<write>/write)?", LoopbackHub._check_access),
    ("GET", rf"{_API}/(?P<group>variables|secrets)", LoopbackHub._settings),
    ("POST", rf"{_API}/(?P<group>variables|secrets)", LoopbackHub._settings),
    ("POST", rf"{_WEB}\.git/info/lfs/objects/batch", LoopbackHub._lfs_batch),
    ("PUT", r"/lfs/(?P<digest>\w+)", LoopbackHub._lfs_put),
    ("GET", rf"{_WEB}/resolve/{_REVISION}/(?P<path>.+)", LoopbackHub._download),
]


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        users = {f"Bearer {token}": user for user, token in TOKENS.items()}
        user = users.get(self.headers.get("Authorization"))
        query = parse_qs(address.query)
        request = Request(self.command, address.path, query, self.headers, body, user)
        try:
            answer = self.server.hub.answer(request)
        except Refusal as refusal:
            headers = {"X-Error-Message": refusal.message}
            headers |= {"X-Error-Code": refusal.code} if refusal.code else {}
            answer = refusal.status, headers, json.dumps({"error": refusal.message}).encode()
        if not isinstance(answer, tuple):
            answer = 200, {"Content-Type": "application/json"}, json.dumps(answer).encode()
        status, headers, content = answer
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def running_hub(home):
    """Serve a new Hub, and aim this process and its children at it, logged in as alice."""
    import httpx2
    import huggingface_hub
    from huggingface_hub import constants, hf_api
    from huggingface_hub.utils import _http

    with _Server(("127.0.0.1", 0), _Handler) as server, pytest.MonkeyPatch.context() as patch:
        address = f"http://127.0.0.1:{server.server_port}"
        server.hub = LoopbackHub(address, Path(home))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = server.hub.environment()
        for name, value in environment.items():
            patch.setenv(name, value)
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": environment["HF_HUB_CACHE"],
            "HF_TOKEN_PATH": environment["HF_TOKEN_PATH"],
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            patch.setattr(constants, name, value)
        patch.setattr(hf_api.api, "endpoint", address)

        def stay_local(request):
            if request.url.host != "127.0.0.1":
                pytest.fail(f"The Hub's client was about to ask {request.url}")

        hooks = {"request": [stay_local, _http.hf_request_event_hook]}
        huggingface_hub.set_client_factory(
            lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None)
        )
        try:
            yield server.hub
        finally:
            huggingface_hub.set_client_factory(_http.default_client_factory)
            server.shutdown()


@pytest.fixture
def hub(tmp_path_factory):
    with running_hub(tmp_path_factory.mktemp("hub")) as running:
        yield running
