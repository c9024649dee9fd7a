"""Where DuckDB behaves unlike the rest of Python."""

import gzip
import os
import signal
import subprocess
import sys
import tempfile
import threading

import pytest

import offchart as oc
from offchart._data.tables.database import connect


def test_ctrl_c_stops_a_query():
    press = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    stuck = threading.Event()

    def run_for_hours():
        with oc.workers(threads=8), connect() as database:
            rescue = threading.Timer(60, lambda: (stuck.set(), database.interrupt()))
            rescue.start()
            press.start()
            try:
                database.execute("SELECT sum(hash(range)) FROM range(10_000_000_000_000)")
            finally:
                rescue.cancel()

    # A shell starts its background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_for_hours()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        press.cancel()
        signal.signal(signal.SIGINT, before)
    assert not stuck.is_set()


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_text_is_written_to_a_path_that_is_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9/caf\xe9.csv.gz")
    oc.read_interactions({"user": ["a"], "item": ["b"]}).write(path)
    assert gzip.decompress(path.read_bytes()).startswith(b"user,item,value\na,b,1")


@pytest.mark.slow
def test_text_is_read_and_written_in_an_ascii_locale(tmp_path):
    folder = tmp_path / "café"
    folder.mkdir()
    (folder / "log.jsonl").write_text('{"user": "a", "item": "b"}\n')
    code = "import offchart as oc; oc.read_interactions('log.jsonl').write('log.csv')"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TMPDIR": str(folder)}
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=os.environ | locale, check=True)
    assert "a,b" in (folder / "log.csv").read_text()


def test_a_folders_name_is_no_column(tmp_path, monkeypatch):
    folder = tmp_path / "user=someone"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (tmp_path / "log.jsonl").write_text('{"user": "a", "item": "b"}\n')
    assert list(oc.read_interactions(tmp_path / "log.jsonl").user_ids) == ["a"]
