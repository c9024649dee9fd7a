"""A study's server, running beside the program that started it."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Self


class StudyServer:
    """A study that is being served. `study_serve` makes one.

    Attributes:
        url: The participants' address.
        organiser_url: An address that signs the organiser in. It holds the token: keep it secret.
    """

    url: str
    organiser_url: str

    def __init__(
        self, url: str, organiser_url: str, run: Callable[[], None], stop: Callable[[], None]
    ) -> None:
        self.url, self.organiser_url = url, organiser_url
        self._ask_to_stop, self._stopped = stop, Event()
        Thread(target=self._run, args=(run,), daemon=True).start()

    def __repr__(self) -> str:
        return f"StudyServer({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self) -> None:
        """Block until the server stops, or until Ctrl-C."""
        # On Windows, Ctrl-C cannot interrupt a wait that has no time limit.
        while not self._stopped.wait(1):
            pass

    def stop(self) -> None:
        """Finish the requests that are under way, and close the port and the database."""
        self._ask_to_stop()
        self.wait()

    def _run(self, run: Callable[[], None]) -> None:
        try:
            run()
        finally:
            self._stopped.set()
