"""How far a study has come, and what its organiser should do next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._study.answers import Answers
from offchart._study.export import stored_answers
from offchart._study.folder import StudyManifest, is_closed
from offchart._study.invitations import Invitation
from offchart._study.power import sequential_size, worth
from offchart._study.result import WORDING, StudyResults
from offchart._study.storage import Standing
from offchart._study.web.visit import Service

STATES = UNUSED, STARTED, FINISHED, OPTED_OUT = "Not used", "Started", "Finished", "Opted out"


@dataclass(frozen=True)
class Progress:
    """The study at one moment.

    Attributes:
        answers: None until every arm has one.
        usable: The pseudonyms of those whom the main test can use.
        worth: How many participants who finish as planned would give as much power as they do.
        invitations: How many are in each state.
    """

    manifest: StudyManifest
    closed: bool
    people: Sequence[Standing]
    answers: Answers | None
    usable: set[str]
    worth: int
    invitations: Mapping[str, int]

    @property
    def missing(self) -> int:
        """How many more usable participants the plan asks for."""
        return max(0, self.manifest.participants_needed - self.worth)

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

    def next_step(self, results: StudyResults | None) -> str:
        """Say what the organiser can do now."""
        more = counted(self.missing, "more usable participant")
        plan = f"The plan asks for {more}."
        is_settled = results and results.lead and results.lead.finding in ("best", "alike")
        if self.closed and not results:
            return "There are too few answers for a report. Reopen the study to get more."
        if self.closed and self.missing and not is_settled:
            return f"{plan} Reopen the study, or download the report as it stands."
        if self.closed:
            return "Download the report. Keep the server running while people may withdraw."
        if not self.missing:
            return self._at_the_planned_number(is_settled=bool(is_settled))
        if is_settled:
            return (
                "There is a verdict, and it holds however often you looked. You can close the "
                f"study now, or go on for a narrower interval. {plan}"
            )
        if self.manifest.invite_only:
            return f"{plan} {self._whom_to_invite()}"
        if self.manifest.prolific:
            return f"Give Prolific this address as the study's URL. {plan}"
        return f"Share this link. {plan}"

    def _at_the_planned_number(self, *, is_settled: bool) -> str:
        manifest = self.manifest
        if manifest.planned_for_one_look and not is_settled:
            enough = sequential_size(manifest.participants_needed, len(manifest.arms))
            if self.worth < enough:
                return (
                    "The planned number is reached. It was planned for one look at Tukey's table. "
                    f"The verdict holds at every look, and needs about {enough:,} for the same "
                    "power. Go on if you can, or close the study."
                )
        return "The planned number is reached. Close the study, then download the report."

    def _whom_to_invite(self) -> str:
        unused, started = self.invitations[UNUSED], self.invitations[STARTED]
        steps = [f"Send the invitations that are not used yet: {unused:,}."] * (unused > 0)
        steps += [f"Remind those who have started and not finished: {started:,}."] * (started > 0)
        if not steps:
            return (
                "No invitation is left. Close the study and take the report as it stands, or "
                "create a new study with more users."
            )
        if unused + started < self.missing:
            steps.append("Even then the study will fall short, and may miss a real difference.")
        return " ".join(steps)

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
    usable, so_far = set(), 0
    if answers:
        unknown = answers.unknown_counts()
        usable, so_far = (
            set(answers.participant_ids[np.flatnonzero(unknown.all(axis=1))]),
            worth(unknown, manifest),
        )
    people = service.storage.standings()
    states = Counter(_states(service, people).values())
    states[UNUSED] = len(service.study.codes) - states.total()
    return Progress(manifest, is_closed(service.folder), people, answers, usable, so_far, states)


def invitation_states(service: Service) -> list[tuple[Invitation, str]]:
    """Return each invitation with its state, and never with its pseudonym."""
    states = _states(service, service.storage.standings())
    return [(each, states.get(key, UNUSED)) for key, each in service.invitations.items()]


def _states(service: Service, people: Sequence[Standing]) -> dict[str, str]:
    """Return the state of each invitation that was used, by its hash."""
    return dict.fromkeys(service.storage.opted_out(), OPTED_OUT) | {
        each.code_hash: FINISHED if each.finished else STARTED
        for each in people
        if each.code_hash in service.invitations
    }


def reached(person: Standing) -> str:
    """Say where a participant is, or where they stopped."""
    if person.finished:
        return "Finished"
    return f"Answered {person.answered} of {person.total}" if person.total else "Consented only"
