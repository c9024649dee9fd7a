"""Write samples as an audio file."""

from collections.abc import Mapping
from pathlib import Path

import av
import numpy as np

from offchart._sound.decode import Samples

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
