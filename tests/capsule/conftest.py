import pytest
from tiny_models import colour_model

from mucosa.core.labels import CAPSULE


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return colour_model(tmp_path_factory.mktemp("capsule-model"), CAPSULE)
