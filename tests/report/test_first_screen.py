"""What every report opens with, whatever its feature."""

import re
from html import unescape
from itertools import permutations

import pytest

import offchart as oc
from offchart._report.document import Assessment, Brief, Highlight, Summary
from tests.logs import skewed_log
from tests.report.pages import stored_tail

OPEN = Assessment("open", "lets people out.", "good")
LEANING = Assessment("leaning", "leans.", "caution")
TRAPPING = Assessment("trapping", "traps people.", "bad")


def first_screen(result, folder):
    """Return the tone of a page, the lines of its first screen, and the rest of it."""
    oc.report(result).write(folder / "a.html")
    page = (folder / "a.html").read_text()
    tone, top, rest = re.search(r'(?s)<header class="(\w+)">(.*?)<nav(.*?)</main>', page).groups()
    lines = (unescape(re.sub("<.*?>", "", line)).strip() for line in top.splitlines())
    return tone, [line for line in lines if line][1:], rest


def assessed(*assessments, **changes):
    class Assessed(oc.Tail):
        def summary(self):
            brief = Brief("Use open.", "good", assessments=assessments)
            return Summary([], highlights=[Highlight("9%", "in the tail", "open")], brief=brief)

        def sections(self):
            return []

    return stored_tail(Assessed, **changes)


@pytest.mark.parametrize("order", list(permutations([OPEN, LEANING, TRAPPING])))
def test_the_worst_finding_sets_the_tone_in_any_order_and_figures_are_named(order, tmp_path):
    tone, lines, _ = first_screen(assessed(*order), tmp_path)
    assert tone == "bad"
    assert lines == [
        "Use open.",
        "trapping: traps people.",
        "leaning: leans.",
        "open: lets people out.",
        "open 9% in the tail",
    ]


def test_a_warning_stands_beside_the_verdict_and_bookkeeping_is_folded_away(tmp_path):
    result = assessed(OPEN, notes=("Read user as the user.", "Warning: The export is shallow."))
    tone, lines, rest = first_screen(result, tmp_path)
    assert (tone, lines[2]) == ("good", "Warning: The export is shallow.")
    assert "Read user" not in "".join(lines)
    assert "Read user" in rest
    shown, folded = result._repr_html_().split("<details>")
    assert ("shallow" in shown, "Read user" in shown, "Read user" in folded) == (True, False, True)


def test_a_failed_requirement_leads_on_the_page_and_in_the_terminal(cli, tmp_path):
    skewed_log(60, 45, 0.2).write("log.csv")
    flags = "--model random --require evenness>2 --require evenness>0 -o a.json"
    printed = cli("audit", "log.csv", *flags.split(), status=1).stdout.splitlines()
    tone, lines, _ = first_screen(oc.read_results("a.json"), tmp_path)
    assert (tone, lines[:2]) == ("bad", printed[:2])
    assert lines[0].startswith("1 requirement failed. ")
    assert lines[0].count("failed") == 1
    assert lines[1].startswith("random fails evenness>2")
