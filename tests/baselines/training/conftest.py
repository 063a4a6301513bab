from importlib.util import find_spec
from pathlib import Path

import pytest

collect_ignore_glob = [] if find_spec("torch") and find_spec("accelerate") else ["test_*.py"]


@pytest.fixture(scope="session")
def tiny():
    return f"{Path(__file__).with_name('tiny.py')}:Tiny"


@pytest.fixture
def small(tmp_path):
    """The options of a small experiment, with a folder of its own."""
    sizes = {"val_size": 10, "test_size": 20, "test_gen_size": 10, "max_steps": 4}
    return {**sizes, "batch_size": 6, "precision": "fp32", "runs": tmp_path / "runs"}


@pytest.fixture(scope="session")
def flags():
    def words(options):
        pairs = [(f"--{name.replace('_', '-')}", str(value)) for name, value in options.items()]
        return [word for pair in pairs for word in pair]

    return words
