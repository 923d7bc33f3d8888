"""Fixtures that run the built product in a clean environment of its own."""

import pytest
from harness import Devpick


@pytest.fixture
def devpick(tmp_path):
    """With no driver in reach, until the test adds doubles."""
    return Devpick(tmp_path)


@pytest.fixture
def real(devpick):
    """With the real PoCL and lavapipe, and no other driver."""
    devpick.use_real_drivers()
    return devpick
