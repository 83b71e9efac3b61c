import json
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The public datasets, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not beside this checkout")
    return folder


@pytest.fixture
def cli():
    """Run a command in this process. With `--json`, the result has the parsed output as `json`."""
    from mucosa.cli.app import app

    def run(*arguments):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        if "--json" in arguments:
            result.json = json.loads(result.stdout)
        return result

    return run
