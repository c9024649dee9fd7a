"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import offchart as oc
from tests.surface import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)
JOB_FILE = re.compile(r"^```toml\n(.*?)^```", re.M | re.S)
SHOWN = re.compile(r"^```(py|text|console)\n(.*?)^```", re.M | re.S)


def examples(page):
    """Yield each Python block, and the words of each offchart line of a shell block."""
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield code
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(x, comments=True) for x in lines if x.startswith("offchart "))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli, demo_files, tmp_path):
    shutil.copytree(demo_files, tmp_path, dirs_exist_ok=True)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        elif ">" in example:
            Path(example[-1]).write_text(cli(*example[1:-2]).stdout, encoding="utf-8")
        else:
            cli(*example[1:])


def test_the_same_lists_have_the_same_figures_in_every_command(demo_files, tmp_path):
    log, test, export = (demo_files / f"{name}.csv" for name in ("train", "test", "top200"))

    def spread(record):
        return record.covered_items, pytest.approx(record.evenness)

    def audited(lists, **options):
        (record,) = oc.audit(log, lists, experiments=False, **options).recommenders
        return record.covered_items, record.evenness

    tuning = oc.tune(log, export, test=test, families="chance")
    fixed = oc.recommend(log, export, fix=tuning.policy).to_pandas()
    assert spread(tuning.plain) == audited(export, test=test)
    assert spread(tuning.chosen) == audited(fixed, test=test)
    assert spread(oc.monitor(fixed[["user", "item"]], log=log).arms[0]) == audited(fixed)
    (period,) = oc.run(log, export, state=tmp_path).periods
    assert (period.covered_items.before, pytest.approx(period.evenness.before)) == audited(export)


def write_job_file(page):
    for job in JOB_FILE.findall(page.read_text(encoding="utf-8")):
        Path("offchart.toml").write_text(job, encoding="utf-8")


def test_the_tutorial_takes_a_log_of_ones_own_to_a_served_fix(cli, demo_files):
    page = ROOT / "docs/index.md"
    shutil.copy(demo_files / "plays.csv", "orders.csv")
    write_job_file(page)
    steps = page.read_text(encoding="utf-8").partition("Your own log")[2]
    for program, *words in map(str.split, re.findall(r"^(?:offchart|python) .*", steps, re.M)):
        if program == "python":
            _, log, export = words
            oc.recommend(log, "user-knn", n=200).write(export)
        else:
            cli(*words)
    statuses = [each.status for each in oc.read_results("job/run.json").periods]
    assert statuses == ["learning", "serving"]


def shown_examples(page):
    """Yield the same for blocks that need the reader's own files, services or libraries."""
    for language, code in SHOWN.findall(page.read_text(encoding="utf-8")):
        if language == "py":
            yield code
        else:
            lines = [line.removeprefix("$ ") for line in code.replace("\\\n", " ").splitlines()]
            yield from (shlex.split(x, comments=True) for x in lines if x.startswith("offchart "))


@pytest.mark.parametrize("page", [p for p in PAGES if any(shown_examples(p))], ids=lambda p: p.name)
def test_the_examples_that_cannot_run_here_are_well_formed(page, tmp_path, monkeypatch):
    known = dict(commands())
    monkeypatch.chdir(tmp_path)
    write_job_file(page)
    for example in shown_examples(page):
        if isinstance(example, str):
            compile(example, page.name, "exec")
        else:
            context, words = None, list(example)
            command = known[words[0]]
            while hasattr(command, "commands"):
                context = command.context_class(command, context, words.pop(0))
                command = command.commands[words[0]]
            command.make_context(words[0], words[1:], context)  # parses, and runs nothing


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
