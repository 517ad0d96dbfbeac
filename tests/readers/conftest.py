import pytest

from hec_readers.formats import arff_rows, delimited, json_lines, streams


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file cross many blocks."""
    for module in (streams, delimited):
        monkeypatch.setattr(module, "HEAD_BYTES", 600)
        monkeypatch.setattr(module, "block_bytes", lambda columns: 101)
    monkeypatch.setattr(json_lines, "HEAD_BYTES", 600)
    monkeypatch.setattr(arff_rows, "_BATCH_CELLS", 7)
