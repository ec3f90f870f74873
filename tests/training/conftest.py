import pytest
from click.testing import CliRunner

from wattcast_training.cli import commands


@pytest.fixture(scope="session")
def wattcast_train():
    return lambda *words: CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
