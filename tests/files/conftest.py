import pyarrow as pa
import pytest

from striate.data.files.opening import open_file
from striate.options.table import FileOptions


class Read:
    """A file's Source, read to its end."""

    def __init__(self, path, as_text=(), earlier=None, **options):
        self.source = open_file(path, FileOptions(**options), as_text, earlier=earlier)
        self.table = pa.concat_tables(part(self.source.schema.names) for part in self.source.parts)
        assert self.table.schema.equals(self.source.schema)
        self.columns = self.table.to_pydict()
        self.notes = " ".join(self.source.notes)


@pytest.fixture
def read():
    return Read


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Read(path, **options)

    return write_and_read
