import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from tests.study.making import Person, make_study
from tests.study.web.serving import serving

PEOPLE, CLIPS, DEADLINE = 200, 5, 240


class Patient(httpx.Client):
    """Sends a request again while the server is away, as the page's script does."""

    def __init__(self, url):
        super().__init__(base_url=url, timeout=DEADLINE, verify=False, trust_env=False)
        self.until, self.retries = time.monotonic() + DEADLINE, 0

    def send(self, request, **options):
        while time.monotonic() < self.until:
            try:
                response = super().send(request, **options)
            except httpx.TransportError:
                self.retries += 1
                time.sleep(0.5)
            else:
                assert response.status_code < 400
                return response
        raise TimeoutError


@pytest.mark.slow
def test_every_acknowledged_answer_survives_sigkill_exactly_once(tmp_path):
    folder = make_study(tmp_path)
    acknowledged, all_in, halfway = [], threading.Barrier(PEOPLE), threading.Event()

    def take_part(number, url):
        with Patient(url) as client:
            person = Person(client).join(f"Maker{number % 30:02}")
            all_in.wait(DEADLINE)
            while key := person.key():
                rating = 1 + int(key, 16) % 5
                person.answer(key, rating=rating, replays=number)
                acknowledged.append((key, rating, number))
                if len(acknowledged) >= PEOPLE * CLIPS // 2:
                    halfway.set()
            return client.retries

    def stored():
        with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
            query = "SELECT key, rating, replays FROM offchart_trials WHERE rating IS NOT NULL"
            return database.execute(query).fetchall()

    with ThreadPoolExecutor(PEOPLE) as pool:
        with serving("serve", folder) as url:
            people = [pool.submit(take_part, number, url) for number in range(PEOPLE)]
            assert halfway.wait(DEADLINE)
        before_the_kill = set(acknowledged)
        assert before_the_kill <= set(stored())
        assert len(before_the_kill) < PEOPLE * CLIPS
        with serving("serve", folder, port=url.rpartition(":")[2]):
            assert sum(person.result() for person in people) > 0
    assert len(acknowledged) == PEOPLE * CLIPS
    assert sorted(stored()) == sorted(acknowledged)
