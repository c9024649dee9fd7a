"""Gather a "similar items" network from a web service, as Celma & Herrera (2008) did."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from offchart._base.errors import InputError, check_choice, check_count, check_positive, option
from offchart._base.files import PathLike, write_errors
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._base.web import WebClient
from offchart._base.words import counted, sample
from offchart._data.records import Provenance, provenance
from offchart._data.tables.output import Coded, Columns, Tabular
from offchart._data.tables.writing import check_file, check_output, extension, write_table
from offchart._gather.address import fill_headers
from offchart._gather.crawl import Crawl
from offchart._gather.journal import Journal, open_journal
from offchart._gather.json_service import JsonService
from offchart._gather.lastfm import LastFmArtists
from offchart._ranking.allowed import IdsLike, read_ids


@dataclass(frozen=True, eq=False, repr=False)
class Gathered(Tabular):
    """A service's "similar items" network, which `network` can audit.

    As a table it is `source,target,rank`, with `similarity` where the service gives it.

    Attributes:
        nodes: The number of items with a link from or to them.
        edges: The number of links.
        asked: The number of items that the service was asked about.
        popularity: Each item's popularity, where the service gives it.
        notes: What was skipped or is missing.
        provenance: The service's host and the settings. It holds no key.
    """

    _links: Columns
    nodes: int
    edges: int
    asked: int
    popularity: dict[str, float]
    notes: tuple[str, ...]
    provenance: Provenance

    def __repr__(self) -> str:
        return f"Gathered({self.nodes:,} nodes, {self.edges:,} edges)"

    def _columns(self) -> Columns:
        return self._links


def gather(
    seeds: IdsLike,
    *,
    url: str | None = None,
    path: str | None = None,
    service: Literal["lastfm"] | None = None,
    output: PathLike | None = None,
    similarity_path: str | None = None,
    popularity_path: str | None = None,
    headers: Mapping[str, str] | None = None,
    limit: int = 10_000,
    k: int | None = None,
    rate: float | None = None,
    retries: int = 6,
    skip_failed: bool = False,
    reading: Reading | None = None,
) -> Gathered:
    """Ask a web service for the items similar to the seeds, then for theirs, and so on.

    Args:
        seeds: The ids to start from: a list, or a file or table of them.
        url: The address to ask, with `{item}` for the id and `{env:NAME}` for a key.
        path: Where a reply has the similar items' ids, in JMESPath: `similar[].id`.
        service: "lastfm", in place of `url` and the paths. Its key is in LASTFM_API_KEY.
        output: The table to write. Progress is saved beside it, and a stopped call continues
            from there. With no output, nothing is written or saved.
        similarity_path: Where a reply has each link's similarity: `similar[].score`.
        popularity_path: Where a reply has the popularity of its own item, such as `plays`, or of
            each similar item, such as `similar[].plays`.
        headers: HTTP headers to send. Their values may hold `{env:NAME}`.
        limit: The most items to ask about.
        k: Keep and follow each item's first `k` links. By default all, or 20 from Last.fm.
        rate: The most requests a second. By default 5, or 1 to Last.fm.
        retries: How often to repeat a request that fails.
        skip_failed: Whether to finish without the links of items that keep failing.
        reading: How to read a file of seeds.

    Returns:
        The links, and each item's popularity where the service gives it.

    Example:
        >>> import json, threading, http.server
        >>> similar = {"/a": ["b", "c"], "/b": ["a"], "/c": ["b"]}
        >>> class Shop(http.server.BaseHTTPRequestHandler):
        ...     def do_GET(self):
        ...         self.send_response_only(200)
        ...         self.end_headers()
        ...         self.wfile.write(json.dumps({"similar": similar[self.path]}).encode())
        >>> shop = http.server.HTTPServer(("127.0.0.1", 0), Shop)
        >>> threading.Thread(target=shop.serve_forever, daemon=True).start()
        >>> url = f"http://127.0.0.1:{shop.server_port}/{{item}}"
        >>> oc.gather(["a"], url=url, path="similar", output="gathered.csv")
        Gathered(3 nodes, 4 edges)
        >>> shop.shutdown(); shop.server_close()
    """
    check_count("limit", limit)
    check_count("k", 1 if k is None else k)
    check_count("retries", retries, least=0)
    asked = _service(service, url, path, similarity_path, popularity_path, k)
    rate = asked.rate if rate is None else rate
    check_positive("rate", rate)
    sent_headers = fill_headers(headers or {})
    ids, source = read_ids(seeds, "the seeds", reading)
    crawl = Crawl(list(ids), k)
    progress = _prepare(Path(output), popular=bool(service or popularity_path)) if output else None
    paths = {"path": path, "similarity_path": similarity_path, "popularity_path": popularity_path}
    settings = {"host": asked.host, "service": service, "limit": limit, "k": k, **paths}
    made = provenance({"seeds": source}, seed=None, **settings)
    with open_journal(progress, asked.identity) as journal:
        client = WebClient(
            f"//{asked.host}",
            rate=rate,
            retries=retries,
            headers=sent_headers,
            not_before=journal.not_before,
            on_wait=journal.wait_until,
        )
        try:
            with closing(client):
                crawl.run(partial(asked.ask, client), journal, limit, patient=skip_failed)
            _check_found(crawl, journal, skip_failed)
        except InputError as error:
            raise _stopped(error, asked.host, journal, progress) from None
        gathered = _result(crawl, made, _notes(crawl, paths, journal, progress))
        if output:
            _write(gathered, Path(output))
    if progress and not (crawl.waiting or crawl.failed):
        progress.unlink()
    return gathered


def popularity_file(output: Path) -> Path:
    """Return where the popularity goes: `similar-popularity.csv` for `similar.csv`."""
    ending = output.name[-len(extension(output)) :]
    return output.with_name(f"{output.name.removesuffix(ending)}-popularity{ending}")


def _service(
    service: str | None,
    url: str | None,
    path: str | None,
    similarity: str | None,
    popularity: str | None,
    k: int | None,
) -> JsonService | LastFmArtists:
    if service is None and url and path:
        return JsonService(url, path, similarity, popularity)
    if service is None or url or path or similarity or popularity:
        raise InputError(
            f"Give both {option('url')} and {option('path')}, or else {option('service')} with "
            "no address and no paths."
        )
    check_choice("service", service, ["lastfm"])
    return LastFmArtists(k)


def _prepare(output: Path, *, popular: bool) -> Path:
    """Refuse files that cannot be written, before any request, and return the progress file."""
    progress = output.with_name(f"{output.name}.progress")
    check_output(output)
    check_file(progress)
    if popular:
        check_file(popularity_file(output))
    with write_errors(output):
        output.parent.mkdir(parents=True, exist_ok=True)
    return progress


def _check_found(crawl: Crawl, journal: Journal, skip_failed: bool) -> None:
    if crawl.failed and not crawl.sources:
        raise InputError(crawl.failures())
    if crawl.failed and not skip_failed:
        raise InputError(f"{crawl.failures()} {option('skip_failed')} does without such items.")
    if not crawl.sources:
        journal.forget(crawl.codes)  # so that a run with a mended address asks anew
        if crawl.no_list:
            raise InputError(f"No reply had a link. One was {next(iter(crawl.no_list.values()))}")
        problem = (
            "knows none of the seeds" if len(crawl.unknown) == crawl.asked else "gave no links"
        )
        raise InputError(f"The service {problem}. Check the seeds, such as {sample(crawl.codes)}.")


def _stopped(error: InputError, host: str, journal: Journal, progress: Path | None) -> InputError:
    """Return the error with what became of the progress. A file that holds none is removed."""
    text = f"Stopped asking {host}. {error}"
    if progress and len(journal):
        saved = counted(len(journal), "item")
        return InputError(f"{text} {progress} holds {saved}: run this again to continue.")
    if progress and journal.not_before < time.time():
        journal.close()
        progress.unlink()
    return InputError(text)


def _notes(
    crawl: Crawl, paths: Mapping[str, str | None], journal: Journal, progress: Path | None
) -> tuple[str, ...]:
    remarks, warnings = [], []
    if crawl.reused:
        reused = counted(crawl.reused, "answer")
        remarks.append(f"Took {reused} from {progress}, begun on {journal.begun}.")
    if crawl.waiting:
        warnings.append(
            f"The limit was reached with {counted(len(crawl.waiting), 'item')} not asked about. "
            f"They have no links of their own. Raise {option('limit')} to go on."
        )
    if crawl.failed:
        warnings.append(f"{crawl.failures()} Failed items have no links of their own.")
    if crawl.unknown:
        unknown = counted(len(crawl.unknown), "item")
        warnings.append(f"The service does not know {unknown}, such as {sample(crawl.unknown)}.")
    if crawl.no_list:
        bare = counted(len(crawl.no_list), "item")
        warnings.append(f"The reply had no list for {bare}, such as {sample(crawl.no_list)}.")
    if crawl.skipped:
        skipped = counted(crawl.skipped, "link")
        remarks.append(f"Skipped {skipped} with no id, to the item itself, or given twice.")
    empty = {
        "similarity_path": np.isnan(crawl.similarities).all(),
        "popularity_path": not crawl.popularity,
    }
    warnings += [f"No reply had a number at {option(k)}." for k in empty if empty[k] and paths[k]]
    return (*map(warning, warnings), *remarks)


def _result(crawl: Crawl, made: Provenance, notes: tuple[str, ...]) -> Gathered:
    labels = np.array(list(crawl.codes), object)
    sources, targets = np.asarray(crawl.sources), np.asarray(crawl.targets)
    links: Columns = {"source": Coded(labels, sources), "target": Coded(labels, targets)}
    links["rank"] = np.asarray(crawl.ranks)
    if not np.isnan(crawl.similarities).all():
        links["similarity"] = np.asarray(crawl.similarities)
    nodes = len(np.union1d(sources, targets))
    return Gathered(links, nodes, len(sources), crawl.asked, crawl.popularity, notes, made)


def _write(gathered: Gathered, output: Path) -> None:
    if gathered.popularity:
        counts = np.array(list(gathered.popularity.values()))
        whole = (counts % 1 == 0).all() and np.abs(counts).max() < 2**63
        table: Columns = {"item": list(gathered.popularity)}
        table["count"] = counts.astype(np.int64) if whole else counts
        write_table(popularity_file(output), table)
    gathered.write(output)
