"""The real server, in a process of its own."""

import re
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def serving(*arguments, port=0):
    """Run `offchart study ...`, yield its address, and end it with SIGKILL."""
    command = [sys.executable, "-m", "offchart", "study", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            while not (url := re.search(r"http://127\.0\.0\.1:\d+", said)):
                line = server.stderr.readline()
                assert line, said
                said += line
            yield url[0]
        finally:
            server.kill()
        assert "Traceback" not in server.stderr.read()
