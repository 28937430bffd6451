import logging
import shutil

import pytest
import structlog
from hypothesis import settings

import dockerd
from support import SHOPS, Lab

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _quiet_logs():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))


@pytest.fixture
def docker_engine(monkeypatch):
    for name, value in dockerd.settings().items():
        monkeypatch.setenv(name, value)


def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput"):
        dockerd.stop()


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        dockerd.begin_session()


@pytest.fixture
def lab(tmp_path):
    """A copy of the lab shop, in a folder with an awkward name."""
    return Lab(shutil.copytree(SHOPS / "lab-node", tmp_path / "läb shop"))
