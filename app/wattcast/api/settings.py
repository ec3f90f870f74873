"""How the service was started."""

import os
from pathlib import Path

from pydantic import BaseModel, Field

from wattcast.runtime.catalog import Catalog
from wattcast.runtime.graph import DeviceChoice
from wattcast.runtime.manifest import Runtime

_HANDOVER = "_WATTCAST_SETTINGS"


class Settings(BaseModel, frozen=True):
    models: Path | None = None
    runtime: Runtime = "onnx"
    device: DeviceChoice = "auto"
    api_key: str | None = Field(None, repr=False)
    ingress: str | None = None  # the IP address of Home Assistant's Supervisor, which signs its users in

    def catalog(self) -> Catalog:
        return Catalog(self.models, self.runtime, self.device)

    def hand_to_workers(self) -> None:
        """uvicorn starts its workers from an import path, so their settings travel in the environment."""
        os.environ[_HANDOVER] = self.model_dump_json()

    @classmethod
    def of_parent(cls) -> "Settings":
        return cls.model_validate_json(os.environ[_HANDOVER])
