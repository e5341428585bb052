"""The folder that holds a server's database, its secrets, and the annotators' pulled work."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_folder
from corpus_tools.files.manifest import json_text
from corpus_tools.files.text import read_text
from corpus_tools.records.store import parse_json

OWNER = "owner@lexfusion.localhost"


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def credentials_file(self) -> Path:
        return self.folder / "credentials.json"

    @property
    def accounts_file(self) -> Path:
        return self.folder / "accounts.json"

    @property
    def server_file(self) -> Path:
        return self.folder / "server.json"

    @property
    def log_file(self) -> Path:
        return self.folder / "server.log"

    @property
    def database(self) -> Path:
        return self.folder / "server"

    def create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def credentials(self) -> dict[str, Any]:
        """The owner's `email`, `password` and `token`, generated on first use."""
        if not self.credentials_file.exists():
            if (self.database / "label_studio.sqlite3").exists():
                raise LexfusionError(
                    "is missing, and the server's database needs it",
                    path=self.credentials_file,
                    cure="restore it, or start afresh with another --home",
                )
            fresh = {"email": OWNER, "password": new_password(), "token": secrets.token_hex(20)}
            self.write(self.credentials_file, fresh)
        return self.read(self.credentials_file, "email", "password", "token")

    def read(self, path: Path, *required: str) -> dict[str, Any]:
        """A JSON object of ours; an empty one where the file is not there yet."""
        if not path.exists():
            return {}
        try:
            value = parse_json(read_text(path))
        except LexfusionError as error:
            raise error.at(path) from None
        if not isinstance(value, dict) or not value.keys() >= set(required):
            raise LexfusionError("is damaged", path=path, cure="restore it")
        return value

    def write(self, path: Path, value: dict[str, Any]) -> None:
        """Write a JSON object that only this user can read, from its first byte on."""
        self.create()
        with write_folder(path.parent) as draft:
            (draft / path.name).touch(mode=0o600)
            (draft / path.name).write_text(json_text(value), encoding="utf-8")


def new_password() -> str:
    return secrets.token_urlsafe(15)
