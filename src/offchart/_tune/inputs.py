"""What a tuning reads: the logs, the recommender and the tables beside them."""

from offchart._base.errors import InputError, option
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._data.arguments import LogLike, TableLike
from offchart._data.ids import Ids
from offchart._data.inputs.api import read_interactions, read_test
from offchart._data.inputs.items import ItemTable, read_items
from offchart._data.interactions import Interactions, PopularityBy, has_values, popularity
from offchart._evaluate.held_out import check_test, hold_out
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import rank_items
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import EVERYTHING, ExcludeLike, IdsLike, read_allowed
from offchart._ranking.ranker import Ranker


class Inputs:
    """The inputs of `tune`, which explains them.

    Attributes:
        train: The log to fit on: `log` itself, or its training part where there is no test log.
        spec: The SPEC of the model, where it is a built-in one.
        sources: The inputs by their role in provenance.
    """

    def __init__(self, log: LogLike, model: ModelLike, test: LogLike | None, *, seed: int) -> None:
        self.log, self._model, self._seed = read_interactions(log), as_model(model), seed
        self.spec = self._model if isinstance(self._model, str) else None
        self.sources: dict[str, Source] = {"log": self.log.source}
        if test is not None:
            self.train, self._test = self.log, read_test(test)
            notes = check_test(self.log, self._test)
            self.sources["test"] = self._test.source
        elif self.spec:
            self.train, self._test, notes = hold_out(self.log, seed)
        else:
            raise InputError(
                f"tune needs {option('test')}: interactions that this recommender never saw. Any "
                "part of the log would flatter it. Split the log with offchart split, train on the "
                "first part, and give the second."
            )
        if len(self._test.user_ids) < 2:
            raise InputError("tune needs at least 2 test users: some to choose, and some to check.")
        self.sources |= input_sources(recs=self._model)
        self.notes = [*self.log.notes, *notes]
        self.items: ItemTable | None = None
        self.users: ItemTable | None = None
        self._allowed = EVERYTHING

    def read_tables(
        self,
        items: TableLike | None,
        users: TableLike | None,
        catalog: IdsLike | None,
        exclude: ExcludeLike | None,
        reading: Reading | None,
    ) -> None:
        """Read the tables of items and users, and what may be shown."""
        if items is not None:
            self.items = self._checked(
                "items", read_items(items, reading), self.log.item_ids, self.log.source
            )
        if users is not None:
            self.users = self._checked(
                "users", read_items(users, reading), self._test.user_ids, self._test.source
            )
        self._allowed = read_allowed(self.log, catalog, exclude, reading)
        self.sources |= self._allowed.sources
        self.notes += self._allowed.notes

    def judge(self, n: int, popularity_by: PopularityBy, *, needs_values: bool) -> Judge:
        """Return the judge. As in `audit`, head, mid and tail are those of the whole log."""
        if needs_values and not has_values(self._test):
            raise InputError(
                "A budget in value needs a column such as revenue, and none of "
                f"{self._test.source.name} was taken for it. Name one with {option('value_col')}."
            )
        ranked = rank_items(self.log.item_ids, popularity(self.log, popularity_by))
        return Judge(
            self.train,
            self._test,
            n=n,
            popularity=ranked,
            popularity_by=popularity_by,
            allowed=self._allowed,
        )

    def ranker(self, log: Interactions, *, n: int, repeats: bool) -> Ranker:
        """Return the recommender, fitted on a log if it is a SPEC."""
        scorer = as_scorer(log, self._model, seed=self._seed)
        return Ranker(log, scorer, n=n, repeats=repeats, allowed=self._allowed)

    def _checked(self, role: str, table: ItemTable, ids: Ids, ids_from: Source) -> ItemTable:
        remarks = table.check(ids, ids_from.name)
        self.notes += [*table.notes, *remarks]
        self.sources[role] = table.source
        return table
