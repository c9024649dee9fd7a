from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

import offchart as oc
from offchart._fixes.spec import FIXES, parse_fix
from tests.logs import listed, logs, skewed_log, tie
from tests.scores import candidates, dense_for, histories

N, DEPTH = 4, 12
knobs = st.sampled_from([0.13, 0.57, 0.93])


def listeners(log):
    return dict(zip(log.item_ids, log._listeners.tolist(), strict=True))


def parts(log, cuts):
    counts, passed, found = listeners(log), 0, {}
    for item in sorted(counts, key=lambda item: (-counts[item], tie(item))):
        found[item] = sum(passed / sum(counts.values()) >= cut for cut in cuts)
        passed += counts[item]
    return found


def mix(items, part, size):
    return np.bincount([part[item] for item in items], minlength=size) / max(len(items), 1)


def greedy(offers, value):
    """Add the best of ALL remaining candidates at each step, as the papers do."""
    scores = [score for _, score in offers]
    low, spread = min(scores, default=0), np.ptp(scores or [0]) or 1
    relevance, chosen = {item: (score - low) / spread for item, score in offers}, []
    while len(chosen) < min(N, len(offers)):
        left = [item for item in relevance if item not in chosen]
        chosen.append(max(left, key=lambda item: round(value(item, chosen, relevance), 11)))
    return chosen


@given(logs, knobs, st.sampled_from([None, 5]))
def test_threshold_equals_its_literal_twin(log, strength, levels):
    scorer, counts, expected = dense_for(log, levels=levels, shift=-2), listeners(log), {}
    for user, row in candidates(log, scorer, DEPTH).items():
        bar = row[0][1] - strength * (row[0][1] - row[-1][1]) if row else 0
        above = sorted((item for item, score in row if score >= bar), key=counts.get)
        expected[user] = [*above, *(item for item, score in row if score < bar)][:N]
    assert (
        listed(oc.recommend(log, scorer, fix=oc.Threshold(strength, depth=DEPTH), n=N)) == expected
    )


@pytest.mark.slow
@pytest.mark.parametrize("form", ["smooth", "binary"])
@given(logs, knobs)
def test_xquad_equals_its_literal_twin(form, log, weight):
    scorer, part, expected = dense_for(log), parts(log, [0.8]), {}
    for user, row in candidates(log, scorer, DEPTH).items():
        taste = mix(histories(log)[user], part, 2)

        def value(item, chosen, relevance, taste=taste):
            lacking = 1 - mix(chosen, part, 2)
            if form == "binary":
                lacking = [np.prod([part[each] != c for each in chosen]) for c in (0, 1)]
            bonus = sum(taste[c] * (part[item] == c) * lacking[c] for c in (0, 1))
            return (1 - weight) * relevance[item] + weight * bonus

        expected[user] = greedy(row, value)
    fix = parse_fix(f"xquad:weight={weight},depth={DEPTH},form={form}")
    assert listed(oc.recommend(log, scorer, fix=fix, n=N)) == expected


def test_binary_xquad_brings_in_at_most_one_item_and_smooth_xquad_more():
    log = skewed_log(40, 60, 0.2)
    scorer = dense_for(log)
    plain = listed(oc.recommend(log, scorer))

    def most_new(form):
        lists = listed(oc.recommend(log, scorer, fix=oc.XQuad(0.9, form=form)))
        return max(len(set(lists[user]) - set(plain[user])) for user in plain)

    assert most_new("binary") <= 1 < most_new("smooth")
    with pytest.raises(oc.InputError, match="smooth, binary"):
        oc.XQuad(0.5, form="sharp")


@given(st.integers(0, 100), knobs)
def test_calibrated_equals_its_literal_twin(seed, weight):
    log = skewed_log(8, 40, 0.3, seed)
    scorer, part, expected = dense_for(log), parts(log, [0.2, 0.8]), {}
    for user, row in candidates(log, scorer, DEPTH).items():
        taste = mix(histories(log)[user], part, 3)

        def value(item, chosen, relevance, taste=taste):
            longer = [*chosen, item]
            divergence = jensenshannon(taste, mix(longer, part, 3), base=2) ** 2
            return (1 - weight) * sum(map(relevance.get, longer)) - weight * divergence

        expected[user] = greedy(row, value)
    assert (
        listed(oc.recommend(log, scorer, fix=oc.Calibrated(weight, depth=DEPTH), n=N)) == expected
    )


@given(logs, knobs, st.sampled_from(["power", "cutoff"]))
def test_exclusivity_equals_its_literal_twin(log, strength, form):
    scorer = dense_for(log)
    offers, columns = candidates(log, scorer, 100), defaultdict(dict)
    for user, row in offers.items():
        for item, score in row:
            columns[item][user] = score
    posterior = defaultdict(dict)
    for item, column in columns.items():
        if form == "power":
            sharp = {user: score ** (1 + 4 * strength) for user, score in column.items()}
        else:
            best = sorted(column, key=column.get, reverse=True)
            sharp = {user: column[user] for user in best[: round(len(offers) ** (1 - strength))]}
        for user in sharp:
            posterior[user][item] = sharp[user] / sum(sharp.values()) * sum(column.values())
    expected = {user: sorted(posterior[user], key=posterior[user].get)[::-1][:N] for user in offers}
    assert (
        listed(oc.recommend(log, scorer, fix=oc.Exclusivity(strength, form=form), n=N)) == expected
    )


def test_exclusivity_refuses_negative_scores():
    log = skewed_log(20, 20, 0.2)
    with pytest.raises(oc.InputError, match="negative"):
        oc.recommend(log, dense_for(log, shift=-99), fix=oc.Exclusivity(0.5))


@pytest.mark.parametrize("kind", FIXES.values())
def test_every_fix_starts_at_no_change_and_reads_back_from_its_spec(kind):
    log = skewed_log(40, 40, 0.2)
    scorer = dense_for(log, levels=5)
    plain = listed(oc.recommend(log, scorer))
    assert listed(oc.recommend(log, scorer, fix=kind(0))) == plain
    assert listed(oc.recommend(log, scorer, fix=kind(1))) != plain
    assert parse_fix(str(kind(0.25))) == kind(0.25)
    for wrong in (-0.1, 1.5, float("nan"), "0.3"):
        with pytest.raises(oc.InputError, match="from 0 to 1"):
            kind(wrong)
