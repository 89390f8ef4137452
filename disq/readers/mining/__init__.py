"""Mining discourses from plain English text, where a connective names its own sense."""

from disq.readers.mining.documents import is_text
from disq.readers.mining.reader import capped, mine_text
