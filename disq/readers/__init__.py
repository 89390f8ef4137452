"""Reading corpora and banks from tables, PDTB-3 pipe files and DISRPT files."""

from disq.readers.content import CorpusContent, ReadOptions, Skipped
from disq.readers.corpus import preview_corpus, read_corpus
from disq.readers.registry import FORMATS
from disq.readers.sense_names import parse_sense
