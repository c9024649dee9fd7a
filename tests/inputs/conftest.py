import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Save text, bytes or an Arrow table in the current folder, and return the file's name."""
    monkeypatch.chdir(tmp_path)

    def put(content, name="t.csv"):
        if isinstance(content, pa.Table):
            pq.write_table(content, stored := io.BytesIO())
            content = stored.getvalue()
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return put
