"""PropBank semantic roles for English. Importing this loads no model library."""

from functools import lru_cache
from pathlib import Path

from disq.srl.frames import Labeller


def load_labeller(archive: str | Path = "", device: str = "auto") -> Labeller:
    """Our own tagger, or AllenNLP's model from its archive. The last one stays in memory."""
    path = Path(archive).expanduser() if archive else None
    return _load(path, path.stat().st_mtime_ns if path and path.exists() else 0, device)


@lru_cache(maxsize=1)
def _load(archive: Path | None, changed: int, wanted: str) -> Labeller:
    from disq.backends.devices import choose_device
    from disq.srl.allennlp import AllenNlpLabeller
    from disq.srl.tagger import Tagger

    device = choose_device(wanted).replace("auto", "cuda")
    return AllenNlpLabeller(archive, Tagger(device), device) if archive else Tagger(device)
