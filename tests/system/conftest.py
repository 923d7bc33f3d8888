import pytest
from namespace import Inside


@pytest.fixture
def inside(tmp_path):
    """With no device and no driver, until the test adds them."""
    return Inside(tmp_path)
