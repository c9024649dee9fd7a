"""How far a study has come, and what its organiser should do next."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._study.answers import Answers
from offchart._study.export import stored_answers
from offchart._study.folder import Manifest, is_closed
from offchart._study.outcomes import in_main_test
from offchart._study.storage import Standing
from offchart._study.web.visit import Service
from offchart._study.wording import WORDING


@dataclass(frozen=True)
class Progress:
    """The study at one moment.

    Attributes:
        answers: None until every arm has one.
        usable: The pseudonyms of those whom the main test can use.
    """

    manifest: Manifest
    closed: bool
    people: Sequence[Standing]
    answers: Answers | None
    usable: set[str]

    @property
    def missing(self) -> int:
        """How many more usable participants the plan asks for."""
        return max(0, self.manifest.participants_needed - len(self.usable))

    def counts(self) -> dict[str, int]:
        """Return the numbers of participants, by heading."""
        finished = [each for each in self.people if each.finished]
        knew_too_much = (
            not each.failed_checks and each.pseudonym not in self.usable for each in finished
        )
        return {
            "Consented": len(self.people),
            "Finished": len(finished),
            "Failed a check": sum(each.failed_checks > 0 for each in self.people),
            f"Knew every {WORDING[self.manifest.medium].thing} of an arm": sum(knew_too_much),
        }

    def next_step(self) -> str:
        more = counted(self.missing, "more usable participant")
        if self.closed and self.missing:
            return (
                f"The plan asks for {more}. Reopen the study, or download the "
                "report, which warns that the study stopped early."
            )
        if self.closed:
            return "Download the report. Keep the server running while people may withdraw."
        if not self.missing:
            return "The planned number is reached. Close the study, then download the report."
        if self.manifest.invite_only:
            return f"Send the invitations that are not used yet. The plan asks for {more}."
        if self.manifest.prolific:
            return f"Give Prolific this address as the study's URL. The plan asks for {more}."
        return f"Share this link. The plan asks for {more}."

    def usability(self, person: Standing) -> str:
        """Say whether the main test uses a participant, and if not, why."""
        if person.pseudonym in self.usable:
            return "Usable"
        if person.failed_checks:
            return f"Failed {counted(person.failed_checks, 'check')}"
        if person.finished:
            return f"Knew every {WORDING[self.manifest.medium].thing} of an arm"
        return "Not usable yet"


def read_progress(service: Service) -> Progress:
    manifest, answers = service.study.manifest, None
    with suppress(InputError):  # fewer than two arms have answers
        answers = stored_answers(service.storage.table(), manifest, service.folder.resolve().name)
    if answers and len(answers.arm_ids) < len(manifest.arms):
        answers = None
    usable = in_main_test(answers) if answers else set()
    people = service.storage.standings()
    return Progress(manifest, is_closed(service.folder), people, answers, usable)


def reached(person: Standing) -> str:
    """Say where a participant is, or where they stopped."""
    if person.finished:
        return "Finished"
    return f"Answered {person.answered} of {person.total}" if person.total else "Consented only"
