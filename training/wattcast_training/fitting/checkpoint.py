"""Keep a run's state on disk, so that the same command carries on after an interruption."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    @classmethod
    def beside(cls, folder: Path, fingerprint: str) -> "Checkpoint":
        """`fingerprint` stands for the data and settings, so that another run's state is never resumed."""
        folder = folder.resolve()
        return cls(folder.with_name(f".{folder.name}.{fingerprint[:12]}.checkpoint"))

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        state: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
        return state

    def save(self, state: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.path)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_suffix(".partial").unlink(missing_ok=True)
