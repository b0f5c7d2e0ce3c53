import functools

import pytest
import zoo


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives the folder of a model of the zoo, which must be left as it is."""

    @functools.cache
    def save(name):
        folder = tmp_path_factory.mktemp(name) / "model"
        zoo.MODELS[name](folder)
        return folder

    return save
