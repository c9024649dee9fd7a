"""Ids that were damaged on the way match, or are refused. Item tables come as people have them."""

import pandas as pd
import pytest

import offchart as oc
from tests.inputs.test_counting import plays, warnings


def audited(spell_log, spell_export, column="item"):
    """Audit lists that have a hit for every user, in files whose ids are spelled in two ways."""
    rows = plays()
    log, test = rows[rows.index % 8 > 1], rows[rows.index % 8 == 0]
    lists = rows[rows.index % 8 <= 1].assign(score=[2, 1] * 30)

    def spelled(table, spell):
        return table.assign(**{column: [*map(spell, table[column].astype(int), table.index)]})

    export = {"mine": spelled(lists, spell_export)}
    return oc.audit(spelled(log, spell_log), export, test=spelled(test, spell_log), n=2)


def plain(number, row):
    return str(number)


def padded(number, row):
    return f"{number * 3:03}"


@pytest.mark.parametrize("column", ["user", "item"])
@pytest.mark.parametrize(
    ("in_log", "in_export"),
    [
        (padded, lambda number, row: str(number * 3)),
        (lambda number, row: str(number * 3), padded),
        (padded, lambda number, row: f"{number * 3}.0"),
        (plain, lambda number, row: f"{number}.0"),
        (plain, lambda number, row: f"{number}{'.0' * (number % 2)}"),
        (lambda number, row: f"{number}{'.0' * (row > 100)}", plain),
        (plain, lambda number, row: f"{number}{'.0' * (row > 100)}"),
    ],
)
def test_ids_that_went_through_numbers_match(in_log, in_export, column):
    assert audited(in_log, in_export, column).to_pandas().precision.tolist() == [0.5]


@pytest.mark.parametrize(
    ("in_log", "in_export", "cause"),
    [
        (lambda n, _: f"0{n}" if n % 2 else str(n), plain, "leading zeros"),
        (lambda n, _: f"a{n}", lambda n, _: f"{'aA'[n % 2]}{n}", "letter case"),
        (lambda n, _: f"caf\u00e9{n}", lambda n, _: f"cafe\u0301{n}", "Unicode form"),
        (lambda n, _: str(1000 + n), lambda n, _: f"{1000 + n:,}", "number format"),
        (lambda n, _: str(4006381333900 + n), lambda n, _: "4.00638E+12", "a spreadsheet has cut"),
        (lambda n, _: f"4,006{n}E+12", plain, "a spreadsheet has cut"),
    ],
)
def test_other_damage_is_refused_with_its_cause(in_log, in_export, cause):
    with pytest.raises(oc.InputError, match=cause):
        audited(in_log, in_export)


@pytest.mark.parametrize("column", ["user", "item"])
def test_one_odd_spelling_is_a_warning_that_quotes_no_user(column):
    said = warnings(audited(lambda n, _: f"a{n}", lambda n, _: f"{'aA'[n == 1]}{n}", column))
    assert ("letter case" in said, '"A1"' in said) == (True, column == "item")


def test_internal_ids_are_suspected():
    assert "internal" in warnings(audited(lambda n, _: str(n * 2), lambda n, _: str(n % 20)))


def test_ids_that_nearly_match_within_a_file_are_kept_apart_and_named(put):
    log = oc.read_interactions(
        put("user,item\nu1,Air\nu2,AIR\nu1,007\nu2,7\nu1,1.0\nu1,1\nu1,1.5\n")
    )
    assert len(log.item_ids) == 7
    assert 'differs only in letter case, such as "AIR" and "Air"' in log.notes[1]


def shown(cells, quota):
    """Return the list of a user whose candidates are a, b and c, under a cap of 0 on one group."""
    log = {"user": ["u", "v", "v", "v"], "item": ["d", "a", "b", "c"]}
    export = pd.DataFrame({"user": "u", "item": ["a", "b", "c"], "score": [3, 2, 1]})
    rows = [*(("a", cell) for cell in cells), ("b", "Pop"), ("c", "Folk"), ("d", "Jazz")]
    if isinstance(cells[0], list):
        rows = [(item, cell if item == "a" else [cell]) for item, cell in rows]
    items = pd.DataFrame(rows, columns=["item", "genre"])
    lists = oc.recommend(log, export, n=2, items=items, by="genre", quota={quota: (None, 0)})
    return lists.to_pandas()["item"].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["Rap", "Explicit"],
        ["explicit"],
        ["Explicit;Rap"],
        ["Rap | EXPLICIT"],
        ["Explicit, Rap"],
        ["['Explicit', 'Rap']"],
        ['["Rap, old school","Explicit"]'],
        ["['Rap' 'Explicit']"],
        ["{Rap,Explicit}"],
        [["Rap", "Explicit"]],
    ],
)
def test_a_rule_holds_however_the_item_table_lists_groups(cells):
    assert shown(cells, "Explicit") == ["b", "c"]


def test_a_name_with_a_comma_of_its_own_stays_whole():
    assert shown(["Earth, Wind & Fire"], "Earth, Wind & Fire") == ["b", "c"]
    with pytest.raises(oc.InputError, match="may be one name, or a list"):
        shown(["Earth, Wind & Fire"], "Earth")


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["Smith, Jo", "Smith, Al", "Doe, Jo", "Tyler, The Creator"], 4),
        (["Rap", "rap", "Pop, Rap", "Folk, Rap", "Dub, Ska", "Rap, Drum & Bass"], 6),
        (["Rap;Pop", "Pop;Folk"], 3),
    ],
)
def test_a_roll_up_splits_lists_and_no_names(cells, groups):
    items = pd.DataFrame({"item": range(1, 41), "genre": (cells * 40)[:40]})
    result = oc.audit(plays(), "popular", items=items, by="genre")
    assert len(result.details.groups.ids) == groups
