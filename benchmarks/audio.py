"""Audio features against librosa's, and the time and memory of the neighbour search.

python -m benchmarks.audio [--clips FOLDER] [--files 40] [--vectors 100000]
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import offchart as oc
from benchmarks.harness import Timing, isolated, print_heading, print_row, timed
from offchart._audio.approximate import FEWEST_VECTORS
from offchart._audio.features import FEATURES

PAPER_TRACKS = 1_300_000
TRACKS_AN_ARTIST = 22  # as in the paper


def synthesized_clips(folder: Path, count: int) -> list[str]:
    """Write MP3s of 30 seconds at the rate of the analysis, so that neither side resamples."""
    from offchart._sound.files import write_audio
    from offchart._sound.synthesis import RATE, synthesize

    for seed in range(count):
        write_audio(folder / f"{seed}.mp3", synthesize(seed), RATE)
    return [str(path) for path in folder.glob("*.mp3")]


def compare_features(paths: list[str]) -> float:
    """Print the cost of a clip on one thread, and return ours in CPU seconds."""
    import librosa

    from offchart._audio.extraction import analyze
    from offchart._audio.features import describe

    def theirs(samples: np.ndarray) -> None:
        librosa.feature.mfcc(y=samples)
        librosa.feature.chroma_stft(y=samples)
        librosa.feature.tempo(y=samples)

    decoded = [librosa.load(path)[0] for path in paths]
    print_heading("Features of a clip, one thread", "offchart, ms", "librosa, ms", "Times as fast")
    for name, inputs, *sides in (
        ("from samples", decoded, describe, theirs),
        ("from the file", paths, analyze, lambda path: theirs(librosa.load(path)[0])),
    ):
        with threadpool_limits(1):
            ours, peer = (seconds_each(side, inputs) for side in sides)
        print_row(name, f"{1000 * ours:.1f}", f"{1000 * peer:.1f}", f"{peer / ours:.1f}")
    return ours


def seconds_each(work, inputs) -> float:
    """Return the CPU seconds that an input takes, after a warm-up."""
    work(inputs[0])
    return timed(lambda: [work(each) for each in inputs]).cpu / len(inputs)


def search(count: int, of: str, exact: bool) -> Timing:
    """Time a network of simulated vectors, clustered by artist. The result is its links."""
    random = np.random.default_rng(0)
    artists = random.integers(count // TRACKS_AN_ARTIST, size=count)
    vectors = random.standard_normal((count, FEATURES), np.float32)
    vectors += random.standard_normal((count // TRACKS_AN_ARTIST, FEATURES), np.float32)[artists]
    vectors /= np.sqrt(np.arange(1, FEATURES + 1))  # Real features are far from isotropic.
    tracks = {"track": np.arange(count), "artist": artists}
    oc.audio_similar(embeddings=vectors[:FEWEST_VECTORS], k=1)  # The first run may compile.
    return timed(
        lambda: oc.audio_similar(tracks, of=of, embeddings=vectors, exact=exact).matrix, runs=1
    )


def compare_searches(count: int) -> None:
    """Print the cost of the default search beside the exact one, and the share that it finds."""
    columns = "CPU s", "Exact, CPU s", "Ratio", "Found", "Target", "Peak GB, default / exact"
    print_heading(f"20 neighbours, {count:,} vectors", *columns)
    for of, target in ("tracks", "10, finding 95%"), ("artists", ""):
        (quick, peak), (exact, exact_peak) = (
            isolated(search, count, of, each) for each in (False, True)
        )
        found = quick.result.multiply(exact.result).nnz / exact.result.nnz
        times = f"{quick.cpu:.1f}", f"{exact.cpu:.1f}", f"{exact.cpu / quick.cpu:.1f}"
        print_row(of, *times, f"{found:.1%}", target, f"{peak / 1e9:.2f} / {exact_peak / 1e9:.2f}")


def main(*arguments: str) -> None:
    """Print the cost of the features and of the search."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, help="a folder of MP3s; by default, synthesised")
    parser.add_argument("--files", type=int, default=40)
    parser.add_argument("--vectors", type=int, default=100_000)
    flags = parser.parse_args(arguments)
    with TemporaryDirectory() as folder:
        real = flags.clips and sorted(map(str, flags.clips.rglob("*.mp3")))[: flags.files]
        clip_seconds = compare_features(real or synthesized_clips(Path(folder), flags.files))

    hours = clip_seconds * PAPER_TRACKS / 3600
    print(f"\nAt that rate, the features of {PAPER_TRACKS:,} tracks take {hours:.0f} CPU hours.")
    compare_searches(flags.vectors)


if __name__ == "__main__":
    main(*sys.argv[1:])
