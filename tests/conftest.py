import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Imports and compiling make many long-lived objects, which the default threshold would scan again and again.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public tables, which are not part of the repository."""
    if "STRIATE_DATA" not in os.environ:
        pytest.skip("set STRIATE_DATA to a folder of the public tables")
    return Path(os.environ["STRIATE_DATA"])
