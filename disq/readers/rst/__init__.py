"""Reading RST and dependency treebanks, whose links between clauses are already salient pairs."""

from disq.readers.rst.reader import is_rst, read_links
