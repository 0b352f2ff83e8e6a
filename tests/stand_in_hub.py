"""The Hub's routes that we use, served on loopback, with faults on demand."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Repo:
    private: bool = False
    hardware: str | None = None
    files: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    commits: int = 0
    history: list = field(default_factory=list)
    """What each commit added, since the last squash."""
    large: dict = field(default_factory=dict)
    """Files that are kept apart from the history, by name."""

    @property
    def sha(self):
        return hashlib.sha1(str(self.commits).encode()).hexdigest()


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class StandInHub(ThreadingHTTPServer):
    """`faults` maps a part of a path to a status, to `stall`, or to `lost` (done, but no reply).

    A fault of `portal` answers as a network's sign-in page does. A 429 says to retry after
    `retry_after`. `delays` maps a part of a path to seconds.
    """

    token = "hf_login"
    daemon_threads = True
    request_queue_size = 128
    retry_after = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.faults, self.ended = {}, {}, threading.Event()
        self.delays, self.requests, self.lock = {}, [], threading.Lock()
        self.received = []
        """Each request whole: its address, headers and body."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def answer(self, method, path, body):
        if path == "/api/validate-yaml":
            return 200, {}
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        api = re.fullmatch(r"/api/(model|dataset|space)s/([^/]+/[^/]+)/?([^/]*)/?(.*)", path)
        file = re.fullmatch(r"/(?:(dataset|space)s/)?([^/]+/[^/]+)/(resolve)/[^/]+/(.*)", path)
        kind, name, action, rest = (api or file).groups() if api or file else [None] * 4
        repo = self.repos.get((kind or "model", name))
        if repo is None:
            return 404, {"error": "Repository not found"}, {"X-Error-Code": "RepoNotFound"}
        absent = (
            404,
            {"error": "Entry not found"},
            {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": repo.sha},
        )
        listing = [
            {"type": "file", "path": key, "size": len(content), "oid": blob_id(content)}
            for key, content in repo.files.items()
            if action in ("tree", "paths-info", "preupload")
        ]
        match action:
            case "" | "revision":
                siblings = [{"rfilename": key} for key in repo.files]
                return 200, {
                    "id": name,
                    "sha": repo.sha,
                    "private": repo.private,
                    "siblings": siblings,
                }
            case "tree":
                folder = rest.partition("/")[2]
                found = [entry for entry in listing if entry["path"].startswith(folder)]
                return (200, found) if found or not folder else absent
            case "paths-info":
                return 200, [entry for entry in listing if entry["path"] in unquote(body.decode())]
            case "commits":
                return 200, [
                    {
                        "id": repo.sha,
                        "authors": [],
                        "date": "2020-01-01T00:00:00.000Z",
                        "title": "",
                        "message": "",
                    }
                ]
            case "resolve" if rest in repo.files:
                content = repo.files[rest]
                return 200, content, {"ETag": f'"{blob_id(content)}"', "X-Repo-Commit": repo.sha}
            case "preupload":
                paths = [entry["path"] for entry in json.loads(body)["files"]]
                known = {entry["path"]: entry["oid"] for entry in listing}
                plain = {"uploadMode": "regular", "shouldIgnore": False}
                return 200, {"files": [{"path": p, "oid": known.get(p), **plain} for p in paths]}
            case "super-squash":
                repo.history = [dict(repo.files)]
                return 200, {}
            case "lfs-files" if method == "POST":
                for key in json.loads(body)["deletions"]["sha"]:
                    del repo.large[key]
                return 200, {}
            case "lfs-files":
                alike = {"oid": "", "size": 1, "pushedAt": "2020-01-01T00:00:00.000Z"}
                return 200, [{"fileOid": key, "filename": key, **alike} for key in repo.large]
            case "commit":
                lines = [
                    (line["key"], line["value"]) for line in map(json.loads, body.splitlines())
                ]
                added = {v["path"]: base64.b64decode(v["content"]) for k, v in lines if k == "file"}
                deleted = {value["path"] for key, value in lines if key == "deletedFile"}
                if not deleted <= set(repo.files):
                    return absent
                repo.files = {k: v for k, v in (repo.files | added).items() if k not in deleted}
                repo.history.append(added)
                repo.commits += 1
                address = f"{self.address(kind, name)}/commit/{repo.sha}"
                return 200, {"commitOid": repo.sha, "commitUrl": address}
            case "secrets" | "variables":
                pair = json.loads(body)
                getattr(repo, action)[pair["key"]] = pair["value"]
                return 200, {}
            case "runtime" | "hardware":
                repo.hardware = json.loads(body)["flavor"] if method == "POST" else repo.hardware
                return 200, {"stage": "RUNNING", "hardware": {"requested": repo.hardware}}
        return absent

    def address(self, kind, name):
        return f"{self.url}/{'' if kind == 'model' else kind + 's/'}{name}"

    def create(self, asked):
        key = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        status = 409 if key in self.repos else 200
        self.repos.setdefault(
            key, Repo(asked.get("visibility") == "private", asked.get("hardware"))
        )
        return status, {"url": self.address(*key)}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next((fault for part, fault in list(hub.faults.items()) if part in path), None)
        hub.requests.append(path)
        hub.received.append(f"{self.path}\n{self.headers}".encode() + body)
        hub.ended.wait(sum(delay for part, delay in list(hub.delays.items()) if part in path))
        if fault == "stall":
            hub.ended.wait(60)
            return
        if isinstance(fault, int):
            asked = {"Retry-After": hub.retry_after} if fault == 429 and hub.retry_after else {}
            reply = fault, {"error": f"stand-in says {fault}"}, asked
        elif fault == "portal":
            reply = 200, b"<html>Please sign in.</html>", {"Content-Type": "text/html"}
        elif self.headers.get("Authorization") != f"Bearer {hub.token}":
            reply = 401, {"error": "Invalid token"}
        else:
            with hub.lock:
                reply = hub.answer(self.command, path, body)
        if fault == "lost":
            return
        status, content, *headers = reply
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Length": len(content),
            "Content-Type": "application/json",
            **dict(*headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = handle_any

    def log_message(self, *_):
        pass
