"""Files that wait in PostgreSQL for a worker to preview or import them, so that no request stays open meanwhile."""
