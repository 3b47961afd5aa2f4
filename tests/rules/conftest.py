import pytest
from databases import postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as connection:
        yield connection
