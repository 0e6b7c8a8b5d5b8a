"""A client of the partition API, and the options that turn it on."""

import base64
import hashlib
import http.client
import json
import socket
import ssl
from typing import Any

from harness.process import PATIENCE

TOKEN = "3Zq8tokenXw1"
# Each password is "secret", hashed by `htpasswd -nB` and by `openssl passwd -6`.
USERS = (
    "cloud:$2y$05$0xGe9bzgP4DjchtSbur8K.lAWmgf.aigap.YKdpZC7oqjbDo13BIu\n"
    "viewer:$6$s$0ONk7Cb6vQHj.WRVKbGZ0Y86yhuLam11L92a6wziCUw"
    "hPAmO1YdgYIoxpvS.wNpwTsZveSEo7dJ07No6GUEhX0:read-only\n"
    f"robot:token={hashlib.sha256(TOKEN.encode()).hexdigest()}\n"
    "metal:certificate\n"
)


def basic(user: str = "cloud", password: str = "secret") -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


class Api:
    """It has a free port of loopback, and one connection."""

    def __init__(self, port: int = 0, context: ssl.SSLContext | None = None) -> None:
        if not port:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
        self.port = port
        self.connection = (
            http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=context)
            if context
            else http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        )
        self.authorization = basic()
        self.base = "/ufmRest"
        self.content_type = "application/json"

    def files(self, options: str = "") -> dict[str, str]:
        own = f"api_listen 127.0.0.1:{self.port}\napi_users_file users\n"
        return {"opensm.conf": own + options, "users": USERS}

    def call(self, method: str, path: str, body: Any = None) -> tuple[int, bytes]:
        headers = {"Authorization": self.authorization, "Content-Type": self.content_type}
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        self.connection.request(method, self.base + path, text, headers)
        response = self.connection.getresponse()
        return response.status, response.read()

    def ok(self, method: str, path: str, body: Any = None) -> Any:
        status, text = self.call(method, path, body)
        assert status == 200, f"{method} {path}: {status} {text!r}"
        return json.loads(text)

    def add(self, pkey: int, *guids: int) -> Any:
        members = [f"{guid:016x}" for guid in guids]
        return self.ok("POST", "/resources/pkeys", {"pkey": hex(pkey), "guids": members})

    def members(self) -> dict[int, set[int]]:
        """By P_Key, without the default partition."""
        listed = self.ok("GET", "/resources/pkeys?guids_data=true")
        del listed["0x7fff"]
        return {
            int(pkey, 16): {int(member["guid"], 16) for member in partition["guids"]}
            for pkey, partition in listed.items()
        }
