"""What help pages show."""

import re

from typer.main import get_command

from offchart._cli.app import app


def pages(command, words=()):
    yield words
    for name, each in getattr(command, "commands", {}).items():
        yield from pages(each, (*words, name))


def test_no_page_shows_a_python_type(cli):
    shown = {words: cli(*words, "--help").stdout for words in pages(get_command(app))}
    assert "LOG" in shown["split",]
    assert "CLIPS" in shown["audio", "similar"]
    types = r"<(?:str|int|float|bool|path|file|dir|list)\b[^|\s]*"
    assert {words: found for words in shown if (found := re.findall(types, shown[words]))} == {}
