import shutil

import pytest

from support import SHOPS, Lab


def _copy(folder):
    shutil.copytree(SHOPS / "lab-node", folder)
    return Lab(shutil.copytree(SHOPS / "unruly", folder, dirs_exist_ok=True))


@pytest.fixture
def unruly(tmp_path):
    """The lab shop, with experiments that misbehave."""
    return _copy(tmp_path / "shop")


@pytest.fixture(scope="module")
def shared_unruly(tmp_path_factory):
    return _copy(tmp_path_factory.mktemp("unruly") / "shop")
