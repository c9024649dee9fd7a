"""What a page, a terminal and a notebook open with. Every result's is made here, by one rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from offchart._base.words import counted
from offchart._report.document import Assessment, Brief, Summary, Tone

if TYPE_CHECKING:
    from offchart._evaluate.gates import Requirement
    from offchart._report.result import Result

_WORST_FIRST: tuple[Tone, ...] = "bad", "caution", "neutral", "good"
_MOST_FAILURES = 5


@dataclass(frozen=True)
class FirstScreen:
    """A result's summary, with what must stand beside its verdict.

    Attributes:
        failures: Why each requirement failed.
        assessments: Worst first, and then by name, so that the order of the inputs plays no part.
        answers: Each question that has an answer, with that answer.
        findings: Those of the summary that are not the headline.
    """

    summary: Summary
    headline: str
    tone: Tone
    failures: Sequence[str]
    assessments: Sequence[Assessment]
    warnings: Sequence[str]
    answers: Sequence[tuple[str, str]]
    findings: Sequence[str]


def first_screen(result: "Result") -> FirstScreen:
    """Return a result's first screen. A failed requirement leads, and the worst sets the tone."""
    summary = result.summary()
    findings = list(summary.findings)
    brief = summary.brief or Brief(findings.pop(0) if findings else summary.title)
    assessments = sorted(
        brief.assessments, key=lambda each: (_WORST_FIRST.index(each.tone), each.subject)
    )
    headline = brief.verdict
    tone = min([brief.tone, *(each.tone for each in assessments)], key=_WORST_FIRST.index)
    if failed := [each for each in getattr(result, "requirements", ()) if not each.met]:
        headline, tone = f"{counted(len(failed), 'requirement')} failed. {headline}", "bad"
    return FirstScreen(
        summary=summary,
        headline=headline,
        tone=tone,
        failures=_failures(failed),
        assessments=assessments,
        warnings=result.warnings,
        answers=_answers(brief),
        findings=findings,
    )


def _failures(failed: "Sequence[Requirement]") -> list[str]:
    if not failed:
        return []
    from offchart._report.gates import failure

    reasons = sorted(map(failure, failed))
    rest = len(reasons) - _MOST_FAILURES
    return reasons[:_MOST_FAILURES] + [f"The table of requirements has {rest:,} more."] * (rest > 0)


def _answers(brief: Brief) -> list[tuple[str, str]]:
    is_wrong = brief.tone in ("bad", "caution")
    questions = {
        "What is wrong" if is_wrong else "What was found": brief.problem,
        "How bad" if is_wrong else "How much": brief.extent,
        "What to do": brief.remedy,
        "What it costs": brief.cost,
    }
    return [(question, answer) for question, answer in questions.items() if answer]
