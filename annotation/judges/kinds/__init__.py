"""The kinds of judge. To add one, subclass `Kind`, name its mode in `Judge.Mode`, and list it."""

from annotation.judges.kinds.base import Judging, Kind, Tally
from annotation.judges.kinds.built_in import BuiltIn
from annotation.judges.kinds.imported import Imported
from annotation.judges.kinds.in_context import InContext

KINDS: dict[str, Kind] = {
    mode: kind for kind in (BuiltIn(), InContext(), Imported()) for mode in kind.modes
}
