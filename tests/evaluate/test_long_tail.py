import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offchart as oc
from offchart._evaluate.exposure import entropy, evenness

counts = st.lists(st.integers(0, 1000), min_size=2, max_size=60).filter(any)


def test_celmas_play_counts_give_the_papers_boundaries(data):
    tail = oc.tail(data / "lastfm-playcounts/long_tail.data").long_tail
    assert (tail.head_end, tail.mid_end, tail.observed_n50) == (82, 6655, 668)
    assert tail.n50 == pytest.approx(736.8, abs=0.05)
    assert (tail.alpha, tail.beta, tail.gini) == pytest.approx((0.737, 1.018, 0.957), abs=5e-4)


def test_lastfm_by_plays(data):
    tail = oc.tail(data / "lastfm-2k/user_artists.dat", popularity_by="value").long_tail
    assert (tail.head_end, tail.mid_end) == (34, 1159)
    assert (tail.n50, tail.alpha, tail.beta) == pytest.approx((198.6, 0.632, 1.068), rel=1e-3)


def test_a_filtered_catalogue_is_cut_at_20_and_80_percent(data):
    result = oc.tail(data / "gowalla/train.csv.gz")
    tail = result.long_tail
    assert not tail.model_holds
    assert tail.beta == pytest.approx(3.96, abs=0.01)
    assert (tail.head_share, tail.tail_share) == pytest.approx((0.2, 0.2), abs=0.01)
    assert any("does not hold" in note for note in result.notes)


def test_the_fit_recovers_a_planted_model():
    ranks = np.arange(1, 5001)
    cumulative = 1 / ((64 / ranks) ** 0.8 + 1)
    result = oc.tail(np.diff(cumulative, prepend=0))
    tail = result.long_tail
    assert (tail.n50, tail.alpha, tail.beta) == pytest.approx((64, 0.8, 1 / cumulative[-1]))
    assert (tail.head_end, tail.mid_end, tail.model_holds, result.warnings) == (16, 256, True, ())


@given(counts)
def test_parts_follow_popularity_and_hold_their_stated_shares(values):
    result = oc.tail(dict(enumerate(values)))
    tail, items = result.long_tail, result.to_pandas("items").sort_values("popularity")
    parts = np.array([["head", "mid", "tail"].index(part) for part in items["part"]])
    assert (np.diff(parts) <= 0).all()
    assert [each.count for each in result.most_popular] == sorted(values, reverse=True)[:10]
    assert np.bincount(parts, items["popularity"], 3) / sum(values) == pytest.approx(
        [tail.head_share, tail.mid_share, tail.tail_share]
    )


@pytest.mark.parametrize("values", [[5], [1, 1], [1] * 50, [100, 0, 0, 0, 0]])
def test_counts_with_no_fit_give_nulls_and_a_note(values):
    result = oc.tail(values)
    tail = result.long_tail
    assert (tail.n50, tail.model_holds) == (None, False)
    assert "undefined" in result.notes[-1]


def test_counts_of_zero_are_refused():
    with pytest.raises(oc.InputError, match="sums to 0"):
        oc.tail(np.zeros(3))


@given(counts)
def test_evenness_is_one_less_the_mean_difference(values):
    gaps = sum(abs(a - b) for a in values for b in values)
    gini = gaps / (2 * (len(values) - 1) * sum(values))
    assert evenness(np.array(values)) == pytest.approx(1 - gini)


def test_three_users_with_the_same_two_of_ten_items():
    slots = np.array([3, 3] + [0] * 8)
    assert (evenness(slots), entropy(slots)) == pytest.approx((1 / 9, 1))


@given(st.lists(st.sampled_from([1, 1, 1, 2, 2, 3, 5, 40, 900]), min_size=1, max_size=300))
def test_items_of_equal_popularity_are_in_one_part(values):
    tail, ordered = oc.tail(values).long_tail, [*sorted(values, reverse=True), 0]
    assert all(ordered[end - 1] > ordered[end] for end in (tail.head_end, tail.mid_end))
    assert (tail.mid_end < tail.items) == (len({*values}) > 1)


def test_lastfms_artists_with_one_listener_are_the_tail(data):
    tail = oc.tail(data / "lastfm-2k/train.tsv").long_tail
    assert tail.items - tail.mid_end == 9421
