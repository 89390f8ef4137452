"""Corpora and banks, read from the files that researchers have."""

from disq.readers.content import CorpusContent, ReadOptions, Skipped
from disq.readers.corpus import FORMATS, read_corpus, survey_corpus
from disq.readers.sense_names import parse_sense

__all__ = [
    "FORMATS",
    "CorpusContent",
    "ReadOptions",
    "Skipped",
    "parse_sense",
    "read_corpus",
    "survey_corpus",
]
