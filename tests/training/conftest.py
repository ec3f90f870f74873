from contextlib import ExitStack
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from wattcast_training.cli import commands
from wattcast_training.export import folder
from wattcast_training.fitting import loop


@pytest.fixture(scope="session")
def wattcast_train():
    """Runs the command in this process, with two validations in place of ten.

    `checked=False` spares the seconds in which an export is compared with PyTorch. It is for a kind of
    network whose export another call compares.
    """

    def run(*words, checked=True):
        with ExitStack() as patches:
            patches.enter_context(patch.object(loop, "VALIDATIONS", 2))
            if not checked:
                patches.enter_context(patch.object(folder, "check_export"))
            return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)

    return run
