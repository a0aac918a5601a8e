"""Reading and appending to numeric tables as spreadsheet programs save them, for `fit` and resumed scans."""
