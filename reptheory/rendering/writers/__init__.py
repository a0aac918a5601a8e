"""One writer per document format. Each writer escapes every plain string of the document."""
