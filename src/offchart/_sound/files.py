"""Audio files: their tags, an excerpt that is not silence in bounded memory, and writing one.

Decoding runs inside an FFmpeg filter graph that hands over a second at a time. A Python loop over
packets would pass the GIL around a thousand times a clip, and be slower on two threads than on one.
The graph cannot follow a change of format, so such a loop reads the files on which it fails.
"""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import PathLike
from offchart._base.notes import track

if TYPE_CHECKING:
    from offchart._data.inputs.tracks import Tracks

Samples = NDArray[np.float32]

SILENCE = 10 ** (-70 / 20)  # RMS; the absolute gate of ITU-R BS.1770
SHORTEST_SECONDS = 2
_LOWEST_RATE = 2000
_MOST_FAULTS = 200
# Only formats that hold their own audio: a playlist would make FFmpeg open what it names.
_FORMATS = "aac,aiff,ape,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv"
# Before version 19, PyAV refuses a tag that is not UTF-8 unless told. From 19, it cannot be told.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class UnusableAudioError(InputError):
    """A file that gives no excerpt, with the `reason` in a few words."""

    def __init__(self, path: PathLike, reason: str) -> None:
        super().__init__(f"{os.fspath(path)}: {reason}.")
        self.reason = reason


class AudioHeader(NamedTuple):
    """What a file says of itself. A missing tag is empty, and an unknown length is 0."""

    artist: str
    title: str
    seconds: float


def read_header(path: PathLike) -> AudioHeader:
    """Return a file's tags and length, or raise `UnusableAudioError`."""
    with _opened(path) as file, _container(file) as container:
        if not container.streams.audio:
            raise UnusableAudioError(path, "holds no audio")
        stream = container.streams.audio[0]
        if stream.codec_context is None or stream.codec_context.sample_rate < _LOWEST_RATE:
            raise UnusableAudioError(path, "corrupt, or not an audio file")
        # Ogg keeps its tags on the stream, and the other formats on the container.
        found = stream.metadata | container.metadata
        tags = {key.lower(): _repaired(text).strip() for key, text in found.items()}
        artist = tags.get("artist") or tags.get("album_artist", "")
        return AudioHeader(artist, tags.get("title", ""), (container.duration or 0) / av.time_base)


def read_excerpt(
    path: PathLike,
    *,
    rate: int,
    seconds: int = 30,
    stereo: bool = False,
    header: AudioHeader | None = None,
) -> Samples:
    """Return the middle of a file or, if that is silent, the stretch that has the most sound.

    Args:
        header: The file's header, if it has been read already.

    Returns:
        Shape (channels, samples), with one channel or two. Silence at either end is cut off.

    Raises:
        UnusableAudioError: The file is missing, empty, corrupt, silent or too short.
    """
    middle = max(0, int((header or read_header(path)).seconds - seconds) // 2)
    best: list[tuple[Samples, bool]] = []
    for start in (middle, 0) if middle else (0,):
        with _opened(path) as file:
            try:
                blocks = (_mix(block, stereo) for block in _decode(file, rate, start))
                window = _fullest_window(blocks, seconds)
            except av.FFmpegError:
                window = _fullest_window(_decode_packets(file, rate, start, stereo), seconds)
        best = max(best, window, key=lambda each: (_sound(each), len(each)))
        if _sound(best) >= _enough(seconds):
            break
    if not best:
        raise UnusableAudioError(path, "corrupt, or holds no samples")
    audible = [at for at, (_, heard) in enumerate(best) if heard]
    if not audible:
        raise UnusableAudioError(path, "silent")
    if sum(best[at][0].shape[1] for at in audible) < SHORTEST_SECONDS * rate:
        raise UnusableAudioError(path, f"too short: under {SHORTEST_SECONDS} seconds of sound")
    return np.hstack([block for block, _ in best[audible[0] : audible[-1] + 1]])


def _container(file: BinaryIO) -> InputContainer:
    file.seek(0)
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    return cast(InputContainer, av.open(file, "r", container_options=options, **_LENIENT))


def _repaired(tag: str) -> str:
    return tag.encode(errors="surrogateescape").decode(errors="replace")


@contextmanager
def _opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open a regular file, and put into words whatever goes wrong while it is read."""
    try:
        if not Path(path).is_file():
            raise UnusableAudioError(path, "no such file")
        if not Path(path).stat().st_size:
            raise UnusableAudioError(path, "empty")
        with Path(path).absolute().open("rb") as file:
            yield file
    except av.FFmpegError as error:
        raise UnusableAudioError(path, "corrupt, or not an audio file") from error
    except OSError as error:
        raise UnusableAudioError(path, f"cannot be read ({error.strerror})") from error


def _decode(file: BinaryIO, rate: int, start: int) -> Iterator[Samples]:
    """Yield the audio from second `start` on, in seconds of shape (channels, rate)."""
    # Filter options must be UTF-8, which a POSIX file name need not be.
    is_utf8 = file.name.encode(errors="replace") == os.fsencode(file.name)
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "amovie",
        filename="file:" + (file.name if is_utf8 else f"/dev/fd/{file.fileno()}"),
        format_opts=f"format_whitelist={_FORMATS}:protocol_whitelist=file",
        seek_point=str(start),
        dec_threads="1",
    )
    # Interleaved, since some versions of PyAV crash on eight planes or more.
    convert = graph.add("aformat", sample_fmts="flt", sample_rates=str(rate))
    gather = graph.add("asetnsamples", nb_out_samples=str(rate), pad="0")
    sink = graph.add("abuffersink")
    graph.link_nodes(source, convert, gather, sink).configure()
    with suppress(av.EOFError):
        while True:
            yield _samples(cast(av.AudioFrame, sink.pull()))


def _decode_packets(file: BinaryIO, rate: int, start: int, stereo: bool) -> Iterator[Samples]:
    """Yield mixed seconds from a file that is damaged, or changes its rate or channels midway."""
    held = np.zeros((2 if stereo else 1, 0), np.float32)
    with _container(file) as container:
        if start:
            try:
                container.seek(start * av.time_base)
            except av.FFmpegError:  # A file that was cut short has no middle to seek to.
                return
        for _, frames in groupby(_frames(container), _format_of):
            resampler = av.AudioResampler("flt", rate=rate, frame_size=rate)
            for frame in chain(frames, [None]):
                for second in resampler.resample(frame):
                    held = np.hstack([held, _mix(_samples(second), stereo)])
                    if held.shape[1] >= rate:
                        yield held[:, :rate]
                        held = held[:, rate:]
    if held.size:
        yield held


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    faults = 0
    with suppress(av.FFmpegError):  # What came before a broken end is still sound.
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.FFmpegError:  # As a player does, go on past a damaged packet.
                if (faults := faults + 1) == _MOST_FAULTS:
                    return
                continue
            for frame in frames:
                frame.pts = None  # The resampler would refuse a gap in time.
                if frame.sample_rate >= _LOWEST_RATE:
                    yield frame


def _format_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _samples(frame: av.AudioFrame) -> Samples:
    return np.ascontiguousarray(frame.to_ndarray().reshape(frame.samples, -1).T, np.float32)


def _mix(block: Samples, stereo: bool) -> Samples:
    """Return a block in one channel or two, with only finite samples."""
    if not np.abs(block).max() < 2**31:
        block = np.where(np.abs(block) < 2**31, block, np.float32(0))
    wanted = 2 if stereo else 1
    if len(block) == wanted:
        return block
    mono = block.mean(axis=0)
    power = block.var(axis=1)
    if mono.var() < power.mean() / 100:  # Channels in opposite phase cancel out.
        mono = block[power.argmax()]
    return np.tile(mono, (wanted, 1))


def _fullest_window(blocks: Iterator[Samples], seconds: int) -> list[tuple[Samples, bool]]:
    """Return the first run of blocks that is nearly all audible, or else the most audible run."""
    window: deque[tuple[Samples, bool]] = deque(maxlen=seconds)
    best: list[tuple[Samples, bool]] = []
    for block in blocks:
        window.append((block, bool(block.std(axis=1).max() > SILENCE)))
        if len(best) < seconds or _sound(list(window)) > _sound(best):
            best = list(window)
        if len(best) == seconds and best[0][1] and _sound(best) >= _enough(seconds):
            break
    return best


def _sound(window: list[tuple[Samples, bool]]) -> int:
    return sum(heard for _, heard in window)


def _enough(seconds: int) -> float:
    return 0.9 * seconds


_CODECS = {
    ".flac": "flac",
    ".m4a": "aac",
    ".mp3": "libmp3lame",
    ".opus": "libopus",
    ".wav": "pcm_s16le",
}
_BIT_RATE = 128_000


def write_audio(
    path: Path, samples: Samples, rate: int, *, tags: Mapping[str, str] | None = None
) -> None:
    """Write samples in the format of the extension: flac, m4a, mp3, opus or wav.

    An MP3 without `tags` is bare frames at a constant bit rate, with no ID3 or Xing header.

    Args:
        samples: Shape (samples,), (1, samples) or (2, samples), from -1 to 1.
    """
    channels = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    layout = "mono" if len(channels) == 1 else "stereo"
    suffix = path.suffix.lower()
    bare = {"id3v2_version": "0", "write_xing": "0"} if suffix == ".mp3" and not tags else {}
    options = {"fflags": "+bitexact", **bare}
    with path.open("wb") as file, av.open(file, "w", container_options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(_CODECS[suffix], rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.bit_rate = _BIT_RATE
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))


def with_tags(tracks: "Tracks") -> "Tracks":
    """Fill in each missing artist and title from the file's tags, where it has them."""
    artists, titles = list(tracks.artists), list(tracks.titles)
    for at, path in track(enumerate(tracks.paths), "Reading tags", len(tracks.paths)):
        if path and not (artists[at] and titles[at]):
            with suppress(UnusableAudioError):
                header = read_header(path)
                artists[at] = artists[at] or header.artist or None
                titles[at] = titles[at] or header.title or None
    return replace(tracks, artists=artists, titles=titles)
