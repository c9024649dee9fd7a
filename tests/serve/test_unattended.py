"""With nobody watching, a policy serves good lists or plain ones, or the command stops."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import offchart as oc
from tests.logs import listed
from tests.serve.policies import files, requests_in, reranked

pytestmark = pytest.mark.slow

RESCALED = {"divided": lambda x: x / 100, "log": np.log, "sigmoid": expit, "less": lambda x: x - 10}
FAMILIES = "chance", "prices", "bayes"


def first_users(shop, count):
    return shop.rows[shop.rows["user"].isin(shop.log.user_ids[:count])]


def plain_lists(rows, n=10):
    return {user: list(items[:n]) for user, (items, _) in requests_in(rows).items()}


def warnings_of(lists):
    return [note for note in lists.notes if note.startswith("Warning")]


@pytest.fixture
def night(shop, tuned, cli):
    """Run a command on some rows, where last night's policy and lists must outlive a refusal."""
    shop.log.write("log.parquet")
    tuned["chance"].write("P")
    Path("lists.csv").write_text("last night")
    commands = {
        "recommend": "recommend log.parquet --policy P -o lists.csv",
        "check": "policy check P --log log.parquet --json",
        "refit": "policy refit P log.parquet -o P",
    }

    def run(name, rows, *flags, status=0):
        rows.to_parquet("today.parquet")
        before = files("P"), Path("lists.csv").read_text()
        said = cli(*commands[name].split(), "--recs", "today.parquet", *flags, status=status)
        assert (before == (files("P"), Path("lists.csv").read_text())) or not status
        return json.loads(said.stdout) if name == "check" else said.stderr

    return run


def test_items_that_come_back_into_stock_get_their_ordinary_share(shop, tune):
    slots = pd.Series(np.concatenate([*plain_lists(shop.rows).values()])).value_counts()
    gone = list(slots.index[30:50])
    policy = tune(exclude=gone, max_loss="5%", strict=False)
    with pytest.raises(oc.InputError, match="tuned with exclusions"):
        oc.recommend(shop.log, shop.export, fix=policy)
    for each in policy, policy.refit(shop.log, shop.export, exclude=gone):
        lists = oc.recommend(shop.log, shop.export, fix=each, exclude=[]).to_pandas()
        assert 0 < lists["item"].isin(gone).sum() < 1.5 * slots[gone].sum()


def test_a_policy_holds_its_business_rules_wherever_it_is_served(shop, ruled, tmp_path):
    ruled.write(tmp_path)
    policy, seller = oc.read_policy(tmp_path), shop.items.set_index("item")["seller"].to_dict()
    batch, rows = oc.recommend(shop.log, shop.export, fix=policy), first_users(shop, 200)
    assert warnings_of(batch) == []
    assert reranked(policy, rows).items() <= listed(batch).items()
    strange = rows.assign(score=rows["score"] * 1000)
    for lists in (
        listed(batch),
        listed(oc.recommend(shop.log, shop.export, fix=policy, live=True)),
        reranked(policy.refit(shop.log, shop.export), rows),
        reranked(policy.live(), rows),
        reranked(policy, strange),
        reranked(policy.live(), strange),
    ):
        assert {len({*map(seller.get, row)} - {3}) for row in lists.values()} == {5}
        assert {*map(len, lists.values())} == {5}


@pytest.mark.parametrize("rule", [{"n": 7}, {"repeats": True}, {"max_per_list": 2}])
def test_a_keyword_replaces_a_stored_rule_and_says_so(rule, shop, ruled):
    lists = oc.recommend(shop.log, shop.export, fix=ruled, **rule)
    assert any(f"{next(iter(rule))}= replaces" in note for note in warnings_of(lists))
    assert lists.n == rule.get("n", 5)


def test_a_policy_holds_repeats(shop, tune):
    export = oc.read_scores(
        oc.recommend(shop.log, "user-knn:k=100", n=120, repeats=True).to_pandas()
    )
    policy = tune("prices", export, repeats=True, max_loss="5%", strict=False)
    lists = oc.recommend(shop.log, export, fix=policy).to_pandas()
    assert len(lists.merge(shop.log.to_pandas(), on=["user", "item"])) > 0


def test_a_stored_floor_is_met_in_a_batch_and_approached_by_single_requests(shop, tune):
    rules = {"items": shop.items, "cap_by": "genre", "quota": {"0": (0.3, None)}}
    policy, genre = (
        tune(max_loss="30%", strict=False, **rules),
        shop.items.set_index("item")["genre"],
    )
    batch = listed(oc.recommend(shop.log, shop.export, fix=policy))
    for lists in batch, reranked(policy, shop.rows), reranked(policy.live(), shop.rows):
        share = (genre[np.concatenate([*lists.values()])] == 0).mean()
        assert share == pytest.approx(0.3, abs=0.001 if lists is batch else 0.01)


@pytest.mark.parametrize("change", RESCALED)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_rescaled_batch_gets_the_same_lists_or_none(family, change, shop, tuned):
    rows = shop.rows.assign(score=RESCALED[change](shop.rows["score"]))
    if family == "chance" or (family, change) in {("prices", "less"), ("bayes", "divided")}:
        lists = (listed(oc.recommend(shop.log, x, fix=tuned[family])) for x in (shop.export, rows))
        assert next(lists) == next(lists)
    else:
        with pytest.raises(oc.WithheldError, match="No lists were written"):
            oc.recommend(shop.log, rows, fix=tuned[family])


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("family", FAMILIES[:2])
def test_unusual_requests_keep_their_order_and_are_counted(family, live, shop, tuned):
    policy, rows = oc.Policy(tuned[family].contents), first_users(shop, 200)
    server = policy.live() if live else policy
    assert reranked(server, rows) != plain_lists(rows)
    ordinary = server.check().fallbacks
    assert ordinary < 2
    assert server.rerank(["a", "b", "c"], [900, 700, 400])[0] == ["a", "b", "c"]
    assert reranked(server, rows.assign(score=rows["score"] / 100)) == plain_lists(rows)
    assert (server.check().fallbacks, server.check().drifted) == (ordinary + 201, True)


@pytest.mark.parametrize("live", [False, True])
def test_a_server_tells_when_all_scores_shrink_and_when_they_are_back(live, shop, tuned):
    policy, rows = oc.Policy(tuned["chance"].contents), first_users(shop, 300)
    server, requests = policy.live() if live else policy, requests_in(rows).values()
    reranked(server, rows.assign(score=rows["score"] / 4))
    shrunk = server.check().fallbacks
    assert shrunk > 270
    reranked(server, rows)
    recovered = server.check().fallbacks
    assert recovered <= shrunk + 30
    for items, scores in requests:  # Unusual requests among them cost the others nothing.
        server.rerank(items, scores)
        server.rerank(items, scores / 100)
    assert server.check().fallbacks <= recovered + 300 + 10


@pytest.mark.parametrize("live", [False, True])
def test_a_server_goes_plain_while_ordinary_scores_come_with_other_ids(live, shop, tuned):
    policy, rows = oc.Policy(tuned["chance"].contents), first_users(shop, 300)
    server, ids = policy.live() if live else policy, rows["item"].unique()
    reranked(server, rows)
    ordinary = server.check().fallbacks
    others = dict(zip(ids, np.random.default_rng(0).permutation(ids), strict=True))
    reranked(server, rows.assign(item=rows["item"].map(others)))
    mixed_up = server.check().fallbacks
    assert mixed_up > ordinary + 240
    reranked(server, rows)
    assert server.check().fallbacks < mixed_up + 30


def test_one_user_who_asks_again_and_again_keeps_getting_the_fix(shop, tuned):
    policy = oc.Policy(tuned["chance"].contents)
    for request in list(requests_in(first_users(shop, 30)).values()):
        first = policy.rerank(*request)[0]
        assert all(policy.rerank(*request)[0] == first for _ in range(30))


def test_rerank_gives_the_lists_of_a_batch_while_the_hits_are_out_of_stock(shop, tuned):
    gone = set(shop.rows.query("rank <= 10")["item"].value_counts().index[:20])
    policy = oc.Policy(tuned["chance"].contents)
    batch = oc.recommend(shop.log, shop.export, fix=policy, exclude=gone)
    assert reranked(policy, shop.rows, exclude=gone) == listed(batch)


def test_a_batch_warns_where_a_narrow_catalogue_leaves_it_plain(shop, tuned):
    lists = oc.recommend(shop.log, shop.export, fix=tuned["chance"], catalog=shop.log.item_ids[::4])
    assert any("keep their plain order" in note for note in warnings_of(lists))


def test_another_model_is_neither_served_nor_refitted(shop, night):
    other = oc.recommend(shop.log, "item-knn:k=20", n=120).to_pandas()
    assert night("check", other, status=1)["cause"] == "another model"
    for command in "recommend", "refit":
        said = night(command, other, status=1)
        assert "Run offchart tune again" in said
        assert "--force" in said
    assert "does not fit" in night("recommend", other, "--force")


def test_the_same_model_on_a_longer_log_is_refitted_and_keeps_what_it_learnt(shop, tuned):
    longer, old = oc.read_interactions(shop.pairs[:29_000]), tuned["chance"]
    export = oc.recommend(longer, "user-knn:k=100", n=120).to_pandas()
    new = old.refit(longer, export)
    assert not new.check(export, log=longer).drifted
    then, now = (each.contents.manifest for each in (old, new))
    assert (now.rule.chance.weights, now.tuned_until) == (
        then.rule.chance.weights,
        then.tuned_until,
    )


def test_an_export_that_is_cut_short_is_withheld_unless_it_is_meant(shop, night):
    few, one = first_users(shop, 40), first_users(shop, 1)
    assert night("check", few, status=1)["cause"] == "few users"
    assert "--small-batch" in night("recommend", few, status=1)
    assert "cut short" in night("refit", one, status=1)
    night("refit", one, "--small-batch", status=1)
    assert "400 rows" in night("recommend", few, "--small-batch")
    assert "4,000 rows" in night("recommend", first_users(shop, 400))


def test_a_policy_knows_its_age(shop, night):
    for days, status in (60, 0), (150, 1):  # The test set spans 56 days.
        later = shop.pairs[:24_000].eval(f"timestamp = timestamp + {days * 86_400}")
        later.to_parquet("log.parquet")
        assert night("check", shop.rows, status=status)["cause"] == (None, "stale")[status]
        assert ("too long ago" in night("recommend", shop.rows, status=status)) == status
    night("refit", shop.rows, status=1)


@pytest.mark.parametrize("family", FAMILIES)
def test_padding_changes_no_list(family, shop, tuned):
    items, scores = next(iter(requests_in(shop.rows).values()))
    padded = [*items, -1, "-1", None, "x"], [*scores, -3.4e38, 0.0, 0.0, -np.inf]
    for make in lambda: oc.Policy(tuned[family].contents), tuned[family].live:
        assert make().rerank(*padded)[0] == make().rerank(items, scores)[0]


@pytest.mark.parametrize("turn", [0, 100])
@pytest.mark.parametrize("stray", [1e9, -1e30])
@pytest.mark.parametrize("family", FAMILIES[::2])
def test_one_stray_score_does_not_move_a_live_quota(family, stray, turn, shop, tuned, tmp_path):
    rules = {"items": shop.items, "by": "genre", "quota": {"0": (0.3, None)}}
    (first, second), requests = (
        (tuned[family].live(**rules) for _ in "12"),
        [*requests_in(shop.rows).values()],
    )
    items, scores = requests[0]
    for request in *requests[:turn], (items, [stray, *scores[1:]]), *requests[turn:200]:
        first.rerank(*request)
    first.save(tmp_path / "counts.json")
    second.restore(tmp_path / "counts.json")
    shown = [item for request in requests[200:] for item in second.rerank(*request)[0]]
    genre = shop.items.set_index("item")["genre"]
    assert (genre[shown] == 0).mean() == pytest.approx(0.3, abs=0.01)


def damaged(rows, other, random):
    """Return an export after one or two accidents, and whether its items are mixed up."""

    def rescale(rows):
        forms = [lambda x: x * 10 ** random.uniform(-3, 3), np.log, expit, np.square]
        return rows.assign(score=random.choice(forms)(rows["score"].abs()))

    def some_users(rows, share):
        users = rows["user"].unique()
        return rows["user"].isin(users[random.random(len(users)) < share])

    def shuffle_ids(rows):
        ids = rows["item"].unique()
        return rows.assign(
            item=rows["item"].map(dict(zip(ids, random.permutation(ids), strict=True)))
        )

    def pad(rows):
        ends = (rows["rank"] > random.integers(5, 120)) & some_users(rows, random.random())
        return rows.assign(
            item=rows["item"].mask(ends, "-1"), score=rows["score"].mask(ends, -3.4e38)
        )

    accidents = [
        rescale,
        lambda rows: rows.assign(score=rows["score"] + random.normal(0, 10)),
        lambda rows: rows.assign(
            score=rows["score"] / np.where(some_users(rows, random.random()), 100, 1)
        ),
        pad,
        lambda rows: rows[rows["rank"] <= random.integers(10, 120)],
        lambda rows: rows[: random.integers(1000, len(rows) + 1001)],
        shuffle_ids,
        lambda rows: rows.assign(
            score=rows["score"].mask(random.random(len(rows)) < random.random() ** 2)
        ),
    ]
    rows = other if random.random() < 0.15 else rows
    chosen = random.choice(len(accidents), random.integers(rows is not other, 3), replace=False)
    for at in sorted(chosen):
        rows = accidents[at](rows)
    return rows


@pytest.mark.parametrize("family", FAMILIES)
def test_no_damage_costs_more_than_the_budget_and_sampling_noise(family, shop, tuned):
    random, policy, ends = np.random.default_rng(FAMILIES.index(family)), tuned[family], set()
    other = oc.recommend(shop.log, "item-knn:k=20", n=120).to_pandas()

    def check_cost(lists, plain):
        margins = shop.hits(lists) - 0.95 * shop.hits(plain)
        assert margins.sum() >= -3 * margins.std() * np.sqrt(len(margins))

    for rows in shop.rows, *(damaged(shop.rows, other, random) for _ in range(9)):
        export, live = oc.read_scores(rows), random.random() < 0.3
        try:
            lists = listed(oc.recommend(shop.log, export, fix=policy, live=live))
        except oc.WithheldError:
            ends.add("withheld")
        else:
            ends.add("served")
            check_cost(lists, listed(oc.recommend(shop.log, export)))
        # `rerank` refuses a missing score, and leaves it to the caller to drop the candidate.
        rows, server = rows.dropna(), policy.live() if live else oc.Policy(policy.contents)
        check_cost(reranked(server, rows), plain_lists(rows))
    assert ends == {"withheld", "served"}
