"""Every public function is typed, and has a docstring whose example runs."""

import doctest
import inspect
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import offchart as oc

FUNCTIONS = [name for name in oc.__all__ if not inspect.isclass(getattr(oc, name))]
CLASSES = [name for name in oc.__all__ if name not in FUNCTIONS]
TAKE_A_LOG = [
    name
    for name in FUNCTIONS
    if next(iter(inspect.signature(getattr(oc, name)).parameters), "") in ("log", "train")
]


def signatures(name):
    """Yield the signature of a function, or those of a class's own public members."""
    value = getattr(oc, name)
    if not inspect.isclass(value):
        yield inspect.signature(value)
        return
    for base in value.__mro__:
        if base.__module__.startswith("offchart"):
            fields = inspect.get_annotations(base).items()
            yield from (kind for field, kind in fields if not field.startswith("_"))
            members = (each for key, each in vars(base).items() if not key.startswith("_"))
            methods = filter(inspect.isfunction, (getattr(each, "fget", each) for each in members))
            ours = (each for each in methods if each.__module__.startswith("offchart"))
            yield from map(inspect.signature, ours)


@pytest.mark.parametrize("name", oc.__all__)
def test_no_public_signature_says_any(name):
    # NumPy's own aliases, such as ArrayLike and NDArray, spell a shape or a dtype with Any.
    numpy_own = r"tuple\[(typing\.)?Any, \.\.\.\]|numpy\.\w+\[(typing\.)?Any[\],]"
    texts = [re.sub(numpy_own, "", str(each)) for each in signatures(name)]
    assert [text for text in texts if re.search(r"\bAny\b", text)] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_returned_type_is_public(name):
    returned = str(inspect.signature(getattr(oc, name)).return_annotation)
    assert set(re.findall(r"offchart\.[\w.]*\.(\w+)", returned)) <= set(CLASSES)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_explains_every_argument_and_the_result(name):
    function = getattr(oc, name)
    text, signature = inspect.getdoc(function), inspect.signature(function)
    parts = [*(f"{each}: " for each in signature.parameters), "Example:\n"]
    parts += ["Returns:\n"] if signature.return_annotation is not None else []
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs_on_the_files_of_the_demo(name, demo_files, tmp_path, monkeypatch):
    shutil.copytree(demo_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(oc, name))
    example = doctest.DocTestParser().get_doctest(text, {"oc": oc}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", TAKE_A_LOG)
def test_the_log_has_one_name(name):
    assert next(iter(inspect.signature(getattr(oc, name)).parameters)) == "log"


@pytest.mark.parametrize("name", TAKE_A_LOG)
def test_every_function_that_reads_a_log_can_be_told_how(name):
    assert "reading" in inspect.signature(getattr(oc, name)).parameters


def test_no_class_name_is_used_twice():
    sources = (path.read_text("utf-8") for path in Path(oc.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, uses in names.items() if uses > 1] == []
