"""The favourites that a participant can name."""

import re
from collections.abc import Iterable

import numpy as np

from offchart._prove.study.catalog import fold
from offchart._prove.study.folder import Study

_MOST_FOUND = 8


class Favorites:
    """The named nodes from which every arm leads somewhere, so all arms get the same seeds."""

    def __init__(self, study: Study) -> None:
        leads = np.full(len(study.catalog), not study.manifest.invite_only)
        if not study.manifest.invite_only:
            for links in study.proposals:
                leads &= study.catalog.stands_for @ np.diff(links.indptr) > 0
        names = study.catalog.names
        self.names = {
            node: name for node in np.flatnonzero(leads).tolist() if (name := names[node])
        }
        self._folded = {node: fold(name) for node, name in self.names.items()}
        self._nodes = {name: node for node, name in reversed(self._folded.items())}

    def search(self, query: str) -> list[int]:
        """Return the few best matches. There is no way to list the catalogue."""
        wanted = fold(query)
        if len(wanted) < 2:
            return self.named([query])
        words = wanted.split()
        found = [(node, name) for node, name in self._folded.items() if words[0] in name]
        # Scripts that are written without spaces match anywhere in a name.
        starts = [re.compile(rf"(?<![a-z0-9]){re.escape(word)}") for word in words]
        found = [each for each in found if all(start.search(each[1]) for start in starts)]
        found.sort(key=lambda each: (not each[1].startswith(wanted), len(each[1]), each[1]))
        return [node for node, _ in found[:_MOST_FOUND]]

    def named(self, names: Iterable[str]) -> list[int]:
        """Return the nodes of those of the names that can be favourites."""
        return [
            self._nodes[name] for name in dict.fromkeys(map(fold, names)) if name in self._nodes
        ]
