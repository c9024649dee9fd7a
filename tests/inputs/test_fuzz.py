import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_damaged_files_end_in_a_result_or_a_clear_error():
    command = [sys.executable, "-m", "tests.inputs.fuzz", "80", "0"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "'result'" in done.stdout
    assert "'clear error'" in done.stdout
