"""The words by which headers name their columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from offchart._data.tables.layout import words_of
from offchart._data.tables.table import OpenTable, plain_name

_FACT = re.compile("(id|no|code|key|rank|year|price|index|^(user|customer)?age)$")
# The endings of one word, best first: `artist_id` wins over `artist`, and that over `artist_name`.
_ID_ENDINGS = (
    "id",
    "",
    "idx",
    "index",
    "key",
    "code",
    "no",
    "number",
    "uri",
    "uuid",
    "mbid",
    "name",
)


@dataclass(frozen=True)
class Role:
    """What a column is for, and the headings that mark it.

    Attributes:
        tiers: Groups of words. A word of an earlier group wins; two of one group are ambiguous.
    """

    name: str
    tiers: tuple[str, ...]
    endings: tuple[str, ...] = ("",)

    @cached_property
    def headings(self) -> dict[str, tuple[int, str, int]]:
        """The tier, the word and the ending's place, for each plain heading."""
        return {
            word + ending: (tier, word, place)
            for tier, words in reversed(list(enumerate(self.tiers)))
            for word in words.split()
            for place, ending in enumerate(self.endings)
        }

    def candidates(self, table: OpenTable, columns: list[int]) -> list[int]:
        """Return those of the columns whose headings fit this role best."""
        # A query may put its table before every heading, as in `plays.user_id`.
        qualified = all("." in name for name in table.names)
        fits = {at: self._fit(table.names[at], qualified) for at in columns}
        ranked = sorted((fit, at) for at, fit in fits.items() if fit and table.has_header)
        best = {fit[1]: fit for fit, _ in reversed(ranked) if fit[0] == ranked[0][0][0]}
        return sorted(at for fit, at in ranked if fit in best.values())

    def best_of(self, headings: Sequence[str]) -> int | None:
        """Return the position of the heading that fits this role best, the first of equals."""
        fits = [(self._fit(heading, True), at) for at, heading in enumerate(headings)]
        return min(((fit[0], fit[2], at) for fit, at in fits if fit), default=(None,))[-1]

    def is_mentioned(self, heading: str) -> bool:
        """Whether any one word of a heading marks this role, as in `fk_product`."""
        return any(len(word) > 1 and word.lower() in self.headings for word in words_of(heading))

    def _fit(self, heading: str, qualified: bool) -> tuple[int, str, int] | None:
        own = heading.rpartition(".")[2] if qualified else heading
        return self.headings.get(plain_name(heading)) or self.headings.get(plain_name(own))


USER = Role(
    "user",
    (
        "user uid",
        "customer cust listener member client visitor account buyer shopper reviewer viewer reader "
        "subscriber player person profile household",
        "userpseudoid anonymousid distinctid fullvisitorid cookieid deviceid",
        "session visitid usersession query qid u",
    ),
    _ID_ENDINGS,
)
VISIT = Role("user", ("session visitid usersession",), _ID_ENDINGS)
ITEM = Role(
    "item",
    (
        "item iid",
        "product sku stock article asin isbn movie film track song artist album book game video "
        "anime business place venue location poi recipe episode podcast show content doc document "
        "news listing course app",
        "title i",
    ),
    _ID_ENDINGS,
)
VALUE = Role(
    "value",
    (
        "value weight",
        "rating bookrating stars starrating userrating reviewscore overall plays playcount listens "
        "listencount scrobbles streams count counts cnt quantity qty clicks views purchases "
        "frequency freq relevance",
        "score confidence strength label hours minutes playtime msplayed n",
    ),
)
TIME = Role(
    "time",
    (
        "timestamp ts uts datetime eventtime eventtimestamp unixtime unixtimestamp unixreviewtime",
        "date playedat createdat listenedat purchasedat ratedat invoicedate orderdate eventdate "
        "purchasedate tdat",
        "time utctime endtime starttime",
    ),
    ("", "ms", "utc"),
)
RATING = Role("value", ("rating ratings bookrating stars star overall reviewscore",))
# Values that say how much, and so are never read as marks on a scale.
AMOUNT = Role(
    "value",
    (
        "value weight plays playcount listens listencount scrobbles streams count counts cnt "
        "quantity qty clicks views purchases frequency freq relevance confidence strength hours "
        "minutes playtime msplayed n amount price revenue units",
    ),
)
COUNT = Role("value", (*VALUE.tiers[:2], "listeners users followers popularity sales total"))
# What spreadsheets and pandas call a row or a column that adds up the others.
TOTALS = ("total", "totals", "grandtotal", "sum", "all")
RANK = Role("rank", ("rank ranking rnk position pos",))
SCORE = Role(
    "score",
    (
        "score scores",
        "prediction pred predictedrating predictedscore est probability prob relevance",
        "rating similarity weight value confidence",
    ),
)
ALGORITHM = Role(
    "algorithm", ("algorithm algo model recommender system method run",), ("", "name", "id")
)
LISTED = Role(
    "item", ("recommendeditem recitem recommendation recommended rec", *ITEM.tiers), _ID_ENDINGS
)


def _of_nodes(words: str) -> str:
    """Return the words alone, and before each noun for a node, as in `from_item`."""
    nouns = ("", "node", "item", "artist", "track", "product", "user")
    return " ".join(word + noun for word in words.split() for noun in nouns)


SOURCE = Role("source", (_of_nodes("source src from seed"),), _ID_ENDINGS)
TARGET = Role(
    "target",
    (_of_nodes("target dst dest destination to neighbor neighbour similar related"),),
    _ID_ENDINGS,
)
SIMILARITY = Role("similarity", ("similarity sim", "weight score cosine match", "value strength"))
DISTANCE = Role("rank", (*RANK.tiers, "distance dist order"))
CLICK = Role(
    "click",
    (
        "click clicked clicks isclick isclicked hasclicked wasclicked",
        "label relevant isrelevant relevance converted conversion reward",
    ),
)
EVENT = Role(
    "event",
    (
        "event eventtype eventname action actiontype interactiontype behavior behaviortype "
        "behaviour behaviourtype",
        "interaction activity activitytype feedback feedbacktype reaction",
    ),
)
KEY = Role("id", ("id",))
NAME = Role("name", ("name title itemname displayname", "label description"))

ROLES = (USER, ITEM, VALUE, TIME, COUNT, RANK, SCORE, ALGORITHM, LISTED, SOURCE, TARGET)
HEADINGS = {word for role in (*ROLES, SIMILARITY, DISTANCE, KEY, NAME) for word in role.headings}
# These are as likely to be ids.
HEADINGS -= {"u", "i", "n"}
HEADINGS |= {"node", "vertex", "click", "clicked"}
# The headings of columns that hold lists.
HEADINGS |= {"items", "itemids", "recs", "recommendations", "recommendeditems", "ratings"}
HEADINGS |= {"neighbors", "neighbours", "similaritems", "targets", "predictions", "timestamps"}


def is_fact(table: OpenTable, column: int) -> bool:
    """Whether a heading shows that its numbers are ids or facts, and not how much a user liked."""
    return bool(_FACT.search(plain_name(table.names[column])))
