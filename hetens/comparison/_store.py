"""The results folder. docs/comparison.md describes its format, which users rely on."""

import json
import os
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

Record = dict[str, Any]

# Raise this when a field is removed or changes meaning, and keep reading the older versions.
FORMAT_VERSION = 1
INDEX = "comparison.json"


class Store:
    """A file for each cell, which is a model's fit in one fold, and an index of the latest call.

    Without a folder, the files are kept in memory alone.
    """

    def __init__(self, folder: str | PathLike[str] | None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        self._files: dict[str, list[Record]] = {}
        self.read(INDEX)  # refuses the folder of a later release

    def find(self, entry: Record) -> Record:
        """Return an entry of the index with its outcome, which is an error if it has none."""
        for record in self.read(_cell_file(entry)):
            if (record["metric"], record["metric_key"]) == (entry["metric"], entry["metric_key"]):
                return record
        return entry | {"error": "Not run yet."}

    def update(self, records: list[Record]) -> None:
        """Put new outcomes into their cell, in place of any older ones of the same metrics."""
        file, metrics = _cell_file(records[0]), {record["metric"] for record in records}
        kept = [record for record in self.read(file) if record["metric"] not in metrics]
        self.write(file, kept + records)

    def read(self, file: str) -> list[Record]:
        if file not in self._files:
            self._files[file] = _read(self.folder / file) if self.folder else []
        return self._files[file]

    def write(self, file: str, records: list[Record]) -> None:
        self._files[file] = records
        if self.folder:
            (self.folder / "cells").mkdir(parents=True, exist_ok=True)
            _write(self.folder / file, records)


def _cell_file(entry: Record) -> str:
    return f"cells/{entry['cell']}.json"


def _read(path: Path) -> list[Record]:
    """Return a file's records; none if it is absent or damaged, so that they are computed anew."""
    try:
        records = json.loads(path.read_bytes())
        version = max(record["format_version"] for record in records)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return []
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release of hetens reads up to "
            f"{FORMAT_VERSION}. Upgrade hetens, or use another results_dir."
        )
    return records


def _write(path: Path, records: list[Record]) -> None:
    versioned = [{"format_version": FORMAT_VERSION} | record for record in records]
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="ascii") as file:
            json.dump(versioned, file, allow_nan=False)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
