"""Run the job once in each folder, and kill it at that folder's step: a change to some file."""

import os
import signal
import sys
from itertools import count

import offchart as oc


def kill_at(last):
    steps = count()

    def watch(event, arguments):
        is_step = event in ("os.rename", "os.remove", "os.rmdir") and os.getpid() == child
        if is_step and next(steps) == last:
            os.kill(child, signal.SIGKILL)

    child = os.getpid()
    sys.addaudithook(watch)


if __name__ == "__main__":
    run = oc.run  # so that every child has it imported
    for step in sys.argv[1:]:
        if not os.fork():
            os.chdir(step)
            kill_at(int(step))
            run("../log.csv", "../recs.csv", state="state", output="lists.csv", n=4, repeats=True)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
