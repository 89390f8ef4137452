"""Verdicts that were made elsewhere, and came with the corpus or in a file of their own."""

from annotation.judges.kinds.base import Kind
from annotation.models import Judge


class Imported(Kind):
    modes = (Judge.Mode.IMPORTED, Judge.Mode.FILE)
    has_model = False

    def facts(self, judge: Judge) -> dict[str, str]:
        return {"Source": judge.settings.get("file", "Came with the corpus")}
