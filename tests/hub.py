"""A Hub on 127.0.0.1, with as much of the protocol as the real clients ask of it."""

import base64
import hashlib
import json
import re
import shutil
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_a_token_that_only_this_server_knows"
GUESTS = {"hf_the_token_of_ann": "ann", "hf_the_token_of_bob": "bob"}
"""They may read what is public, and open pull requests."""
_ACCOUNTS = {f"Bearer {token}": name for token, name in {TOKEN: "me", **GUESTS}.items()}
_WHEN = "2026-01-01T00:00:00.000Z"
_LARGE = (".zip", ".parquet", ".jpg", ".png")
_REPO = r"/(?P<name>(?:dataset|space)s/[^/]+/[^/]+)"


class Blob(NamedTuple):
    sha256: str
    size: int
    is_large: bool

    @property
    def oid(self):
        return self.sha256[:40]


class Commit(NamedTuple):
    sha: str
    parent: str | None
    title: str
    files: dict


@dataclass
class Request:
    author: str
    title: str
    base: str
    status: str = "open"
    into: str = "refs/heads/main"
    comments: list = field(default_factory=list)


@dataclass
class Repo:
    private: bool
    gated: object = False
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    requests: dict = field(default_factory=dict)

    def at(self, revision="main"):
        sha = {**self.branches, **self.tags}.get(revision, revision)
        if sha not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return self.commits[sha]

    def history(self, revision="main"):
        commit = self.at(revision)
        return [commit, *(self.history(commit.parent) if commit.parent else ())]

    def add(self, title, files, parent, branch="main"):
        sha = hashlib.sha1(repr((title, files, parent, len(self.commits))).encode()).hexdigest()
        self.commits[sha], self.branches[branch] = Commit(sha, parent, title, files), sha
        return sha


class Refusal(Exception):
    pass


@dataclass
class Fault:
    """For the next `times` requests that match: an answer in place of the real one, or a call."""

    pattern: str
    status: int | None = None
    times: int = 1
    after_doing_it: bool = False
    call: object = None
    headers: dict = field(default_factory=dict)


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.repos, self.faults, self.requests, self.uploads = {}, [], [], []
        self.lock = threading.RLock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that was killed is no fault of ours."""

    def environment(self, home, token=TOKEN):
        """For a client's process. Without the last three, the clients reach other hosts."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_ASSETS_CACHE": str(home / "assets"),
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    def dataset(self, name):
        return self.repos[f"datasets/{name}"]

    def space(self, name):
        return self.repos[f"spaces/{name}"]

    def read(self, blob):
        return (self.folder / blob.sha256).read_bytes()

    def store(self, data, is_large=False):
        (self.folder / (key := hashlib.sha256(data).hexdigest())).write_bytes(data)
        return Blob(key, len(data), is_large)


def client_settings(url, home):
    """For `huggingface_hub.constants`, in a process that has read its environment already."""
    return {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_ASSETS_CACHE": str(home / "assets"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }


def _comment(author, text):
    data = {"edited": False, "hidden": False, "latest": {"raw": text}}
    keys = {"id": "0", "type": "comment", "createdAt": _WHEN}
    return {**keys, "author": {"name": author}, "data": data}


ROUTES = []


def route(pattern):
    return lambda method: ROUTES.append((re.compile(pattern), method)) or method


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def serve(self):
        hub, url = self.server, urlsplit(self.path)
        line, self.query = f"{self.command} {url.path}", parse_qs(url.query)
        self.size = int(self.headers.get("Content-Length", 0))
        self.body = b"" if line.startswith("PUT /lfs/") else self.rfile.read(self.size)
        with hub.lock:
            hub.requests.append(unquote(line))
            fault = next((f for f in hub.faults if f.times and re.search(f.pattern, line)), None)
            if fault:
                fault.times -= 1
        if fault and fault.call:
            fault.call()
        try:
            if fault and fault.status and not fault.after_doing_it:
                self.rfile.read(self.size - len(self.body))
            else:
                answer = self.answer(line)
            if fault and fault.status:
                self.start(fault.status, 0, fault.headers)  # as from a proxy: no JSON
            elif answer is not None:
                self.reply(answer)
        except Refusal as refusal:
            status, code = refusal.args
            self.reply(
                {"error": code, "url": hub.url + "/datasets/a/b"}, status, {"X-Error-Code": code}
            )

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def answer(self, line):
        for pattern, method in ROUTES:
            if match := pattern.fullmatch(line):
                parts = {key: unquote(it) for key, it in match.groupdict().items() if it}
                repo = self.server.repos.get(name := parts.pop("name", None))
                self.account = _ACCOUNTS.get(self.headers.get("Authorization"))
                is_known = self.account == "me"
                writes = self.command not in ("GET", "HEAD") and not line.startswith("PUT /lfs/")
                proposes = "create_pr" in self.query or line.endswith(("/batch", "/comment"))
                if writes and self.account and not is_known and repo and not repo.private:
                    if not proposes:
                        raise Refusal(403, "Forbidden")
                elif not is_known and (writes or (name and (not repo or repo.private))):
                    raise Refusal(401, "RepoNotFound")
                if name and not repo:
                    raise Refusal(404, "RepoNotFound")
                self.name, self.repo = name, repo
                return method(self, **parts)
        raise Refusal(404, "EntryNotFound")

    def reply(self, content, status=200, headers=()):
        body = json.dumps(content).encode()
        self.start(status, len(body), {"Content-Type": "application/json", **dict(headers)})
        if self.command != "HEAD":
            self.wfile.write(body)

    def start(self, status, size, headers):
        self.send_response(status)
        for name, value in {"Content-Length": size, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    @route("POST /api/repos/create")
    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        if name in self.server.repos:
            raise Refusal(409, "Exists")
        repo = self.server.repos[name] = Repo(private=asked.get("visibility") == "private")
        files = {".gitattributes": b"*.zip filter=lfs"}
        if asked.get("sdk") == "static":  # a Space may start from a template
            files |= {"README.md": b"---\nsdk: static\n---\n", "index.html": b"<p>Welcome</p>"}
        repo.add("initial commit", {k: self.server.store(it) for k, it in files.items()}, None)
        return {"url": f"{self.server.url}/{name}"}

    @route("GET /api/whoami-v2")
    def whoami(self):
        if not self.account:
            raise Refusal(401, "Unauthorized")
        return {"name": self.account, "type": "user"}

    @route("POST /api/validate-yaml")
    def validate(self):
        return {}

    @route(f"PUT /api{_REPO}/settings")
    def settings(self):
        asked = json.loads(self.body)
        self.repo.gated = asked.get("gated", self.repo.gated)
        if "visibility" in asked:
            self.repo.private = asked["visibility"] == "private"
        return {}

    @route(f"GET /api{_REPO}(?:/revision/(?P<revision>.+))?")
    def info(self, revision="main"):
        commit, repo = self.repo.at(revision), self.repo
        return {
            "id": self.name.partition("/")[2],
            "sha": commit.sha,
            "private": repo.private,
            "gated": repo.gated,
            "siblings": [{"rfilename": path} for path in commit.files],
        }

    @route(f"GET /api{_REPO}/refs")
    def refs(self):
        def listed(refs):
            return [{"name": name, "ref": name, "targetCommit": sha} for name, sha in refs]

        branches = self.repo.branches.items()
        return {
            "branches": listed(it for it in branches if not it[0].startswith("refs/pr/")),
            "pullRequests": listed(it for it in branches if it[0].startswith("refs/pr/")),
            "tags": listed(
                (name, sha[::-1]) for name, sha in self.repo.tags.items()
            ),  # tag objects
            "converts": [],
        }

    @route(f"GET /api{_REPO}/commits/(?P<revision>.+)")
    def commits(self, revision):
        shared = {"authors": [], "date": _WHEN, "message": ""}
        return [{"id": it.sha, "title": it.title, **shared} for it in self.repo.history(revision)]

    @route(f"GET /api{_REPO}/tree/(?P<revision>[^/]+)(?:/(?P<below>.+))?")
    def tree(self, revision, below=""):
        prefix, entries = below and f"{below}/", {}
        is_deep = self.query.get("recursive", [""])[0].lower() == "true"
        for path, blob in self.repo.at(revision).files.items():
            first, is_nested, _ = path.removeprefix(prefix).partition("/")
            if path.startswith(prefix) and is_nested:
                entries[prefix + first] = {"type": "directory", "oid": "0" * 40, "size": 0}
            if path.startswith(prefix) and (is_deep or not is_nested):
                lfs = {"oid": blob.sha256, "size": blob.size, "pointerSize": 130}
                entries[path] = {"type": "file", "oid": blob.oid, "size": blob.size}
                entries[path] |= {"lfs": lfs} if blob.is_large else {}
        if not entries:
            raise Refusal(404, "EntryNotFound")
        return [{"path": path, **entry} for path, entry in entries.items()]

    @route(f"(?:GET|HEAD) {_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)")
    def resolve(self, revision, path):
        commit = self.repo.at(revision)
        if (blob := commit.files.get(path)) is None:
            raise Refusal(404, "EntryNotFound")
        headers = {"ETag": f'"{blob.sha256}"', "X-Repo-Commit": commit.sha}
        with (self.server.folder / blob.sha256).open("rb") as file:
            if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
                first, last = int(part[1]), min(int(part[2] or blob.size), blob.size - 1)
                headers["Content-Range"] = f"bytes {first}-{last}/{blob.size}"
                self.start(206, last + 1 - first, headers)
                file.seek(first)
                self.wfile.write(file.read(last + 1 - first))
            else:
                self.start(200, blob.size, headers)
                if self.command == "GET":
                    shutil.copyfileobj(file, self.wfile)

    @route(f"POST /api{_REPO}/preupload/(?P<revision>.+)")
    def preupload(self, revision):
        def mode(path):
            is_large = path.endswith(_LARGE)
            return {
                "path": path,
                "uploadMode": "lfs" if is_large else "regular",
                "shouldIgnore": False,
            }

        return {"files": [mode(each["path"]) for each in json.loads(self.body)["files"]]}

    @route(f"POST {_REPO}\\.git/info/lfs/objects/batch")
    def batch(self):
        objects = json.loads(self.body)["objects"]
        for each in objects:
            if not (self.server.folder / each["oid"]).exists():
                each["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{each['oid']}"}}
        return {"objects": objects}

    @route("PUT /lfs/(?P<key>[0-9a-f]{64})")
    def upload(self, key):
        partial, state, left = self.server.folder / f"{key}.{id(self)}", hashlib.sha256(), self.size
        with partial.open("wb") as file:
            while left and (chunk := self.rfile.read(min(left, 2**20))):
                left -= file.write(chunk)
                state.update(chunk)
        if state.hexdigest() != key:
            raise Refusal(400, "BadDigest")
        partial.replace(self.server.folder / key)
        self.server.uploads.append(key)
        return {}

    @route(f"POST /api{_REPO}/commit/(?P<revision>.+)")
    def commit(self, revision):
        header, *changes = map(json.loads, self.body.splitlines())
        with self.server.lock:
            parent = self.repo.at(revision)
            wanted = header["value"].get("parentCommit", parent.sha)
            if proposes := "create_pr" in self.query:
                parent, number = self.repo.at(wanted), len(self.repo.requests) + 1
                revision = f"refs/pr/{number}"
            elif wanted != parent.sha:
                raise Refusal(412, "StaleParent")
            files = dict(parent.files)
            for kind, value in ((each["key"], each["value"]) for each in changes):
                if kind == "file":
                    files[value["path"]] = self.server.store(base64.b64decode(value["content"]))
                elif kind == "lfsFile" and (self.server.folder / value["oid"]).exists():
                    files[value["path"]] = Blob(value["oid"], value["size"], True)
                elif kind != "deletedFile" or files.pop(value["path"], None) is None:
                    raise Refusal(422, "BadChange")
            sha = self.repo.add(header["value"]["summary"], files, parent.sha, revision)
            answer = {"commitOid": sha, "commitUrl": f"{self.server.url}/{self.name}/commit/{sha}"}
            if proposes:
                title = header["value"]["summary"]
                self.repo.requests[number] = Request(self.account, title, parent.sha)
                answer["pullRequestUrl"] = f"{self.server.url}/{self.name}/discussions/{number}"
        return answer

    @route(f"GET /api{_REPO}/discussions")
    def discussions(self):
        status, start = self.query["status"][0], 2 * int(self.query["p"][0])
        found = [number for number, it in self.repo.requests.items() if it.status == status]
        page = [self.discussion(number) for number in found[::-1][start : start + 2]]
        return {"count": len(found), "start": start, "discussions": page}

    @route(f"GET /api{_REPO}/discussions/(?P<number>\\d+)")
    def discussion(self, number):
        request, (kind, _, name) = self.repo.requests[int(number)], self.name.partition("s/")
        return {
            "num": int(number),
            "title": request.title,
            "author": {"name": request.author},
            "createdAt": _WHEN,
            "status": request.status,
            "repo": {"name": name, "type": kind},
            "isPullRequest": True,
            "changes": {"base": request.into},
            "filesWithConflicts": [],
            "events": [_comment(*each) for each in request.comments],
        }

    @route(f"POST /api{_REPO}/discussions/(?P<number>\\d+)/comment")
    def comment(self, number):
        said = self.account, json.loads(self.body)["comment"]
        self.repo.requests[int(number)].comments.append(said)
        return {"newMessage": _comment(*said)}

    @route(f"POST /api{_REPO}/discussions/(?P<number>\\d+)/merge")
    def merge(self, number):
        with self.server.lock:
            repo, request = self.repo, self.repo.requests[int(number)]
            base, theirs = (repo.at(it).files for it in (request.base, f"refs/pr/{number}"))
            changed = {it for it in {*base, *theirs} if base.get(it) != theirs.get(it)}
            main = repo.at()
            if request.status != "open" or any(main.files.get(p) != base.get(p) for p in changed):
                raise Refusal(409, "Conflict")
            files = {path: blob for path, blob in main.files.items() if path not in changed}
            repo.add(request.title, files | {p: theirs[p] for p in changed & {*theirs}}, main.sha)
            request.status = "merged"
        return {}

    @route(f"POST /api{_REPO}/tag/(?P<revision>.+)")
    def tag(self, revision):
        if (name := json.loads(self.body)["tag"]) in self.repo.tags:
            raise Refusal(409, "Exists")
        self.repo.tags[name] = self.repo.at(revision).sha
        return {}
