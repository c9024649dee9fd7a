"""Damage sample files at random, and check that every reader gives a result or a clear error.

    python -m tests.inputs.fuzz [CASES] [SEED]

The process is capped in memory, and each case in CPU time. It prints the cases that fail.
"""

import gzip
import io
import random
import resource
import signal
import sys
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather, orc

import offchart as oc
from tests.inputs.test_log import HEADER, RECORDS, ROWS, SPELLINGS
from tests.inputs.test_shapes import IN_ORDER, WITH_SCORES

MEMORY_BYTES = 6_000_000_000
CPU_SECONDS = 20
READERS = oc.read_interactions, oc.read_scores, oc.read_network, oc.read_items, oc.tail
LAYOUTS = [None] * 10 + ["rows", "lists", "wide", "adjacency", "matrix"]
PIECES = [*b",;\t |\"'\\\n\r\x00\x01[]{}():=-.\xff", b"\\N", b"NaN", b"null", b"1e999", b"-1"]
PIECES += [b'""']
PIECES += [b"[]", b"{}", b"user", b"rank", b"items", b"2024-01-01", b"\xef\xbb\xbf", b"9" * 30]
PIECES += [b"\\ud800", b"true", b"\xc2\xb2", b"\xd9\xa3"]


def stored(write, *content):
    write(*content, stream := io.BytesIO())
    return stream.getvalue()


def samples():
    table, book = pa.Table.from_pylist(RECORDS), openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    found = [stored(write, table) for write in (orc.write_table, feather.write_feather)]
    found.append(stored(book.save))
    found += [b"source,target,rank,similarity\na,b,1,0.5\nb,a,1,0.5\n", b"u1 Q0 b 1 0.9 run\n"]
    found += [b"user,item,click,date\nu1,a,0,2024-01-01\nu1,b,1,2024-01-01\n", b"item,count\na,3\n"]
    for each in [*SPELLINGS.values(), *WITH_SCORES.values(), *IN_ORDER.values()]:
        each = stored(pq.write_table, each) if isinstance(each, pa.Table) else each
        found.append(each.encode() if isinstance(each, str) else each)
    return found


def damaged(content, chance):
    if content.startswith(b"PK") and chance.random() < 0.7:
        source, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
        with zipfile.ZipFile(result, "w") as archive:
            for name in source.namelist():
                member = source.read(name)
                archive.writestr(name, damaged(member, chance) if "sheet1" in name else member)
        return result.getvalue()
    for _ in range(chance.choice([0, 1, 1, 1, 2, 4])):
        start = chance.randrange(len(content) + 1)
        stop = start + chance.choice([0, 1, 1, 2, 5, 20, len(content)])
        piece = chance.choice(PIECES)
        piece = bytes([piece]) if isinstance(piece, int) else piece
        choices = [b"", piece, piece, piece * 300, content[start:stop] * 3]
        choices += [chance.randbytes(len(content[start:stop]))] * 2
        content = content[:start] + chance.choice(choices) + content[stop:]
    return gzip.compress(content, mtime=0) if chance.random() < 0.05 else content


def run(cases, seed):
    """Return how many reads ended in each way, and print each failure."""
    ends, originals = Counter(), samples()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table")
        for case in range(cases):
            chance = random.Random(f"{seed} {case}")
            path.write_bytes(content := damaged(chance.choice(originals), chance))
            reading = oc.Reading(layout=chance.choice(LAYOUTS))
            for reader in READERS:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                try:
                    reader(path, reading=reading)
                    ends["result"] += 1
                except oc.InputError:
                    ends["clear error"] += 1
                except BaseException as error:  # a panic in Rust is no Exception
                    ends["failure"] += 1
                    place = traceback.extract_tb(error.__traceback__)
                    last = [each for each in place if "offchart" in each.filename][-1]
                    print(f"{Path(last.filename).name}:{last.lineno} {error!r:.150}")
                    print(f"    case {case}, {reader.__name__}, {reading.layout}: {content!r:.200}")
    signal.setitimer(signal.ITIMER_PROF, 0)
    return ends


def out_of_time(number, frame):
    raise RuntimeError(f"over {CPU_SECONDS} seconds")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, out_of_time)
    warnings.simplefilter("error", RuntimeWarning)
    cases, seed = [*map(int, sys.argv[1:]), *(2000, 0)[len(sys.argv) - 1 :]]
    with oc.workers(threads=2):
        ends = run(cases, seed)
    print(dict(ends))
    sys.exit(bool(ends["failure"]))
