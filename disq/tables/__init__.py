"""Reading tables from CSV, TSV, XLSX and JSON, and writing them as CSV or JSON Lines."""

from disq.tables.cells import parse_yes_no
from disq.tables.grid import Row, Table
from disq.tables.reading import open_tables, read_rows
from disq.tables.writing import TABLE_FORMATS, csv_lines, jsonl_lines, table_lines
