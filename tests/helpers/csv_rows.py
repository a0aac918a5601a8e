"""CSV text and files as lists of dictionaries."""

import csv
import io


def parse_csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def read_csv_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))
