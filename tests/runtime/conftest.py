import pytest


@pytest.fixture(autouse=True)
def fresh_models(monkeypatch):
    """These tests watch a model being opened, so they must not get one that another test still holds."""
    monkeypatch.setattr("wattcast.runtime.model._IN_USE", {})
