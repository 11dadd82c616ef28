"""Which stored boleto is this? `reported` answers for a source's report, and `drafted` for a sheet's row or the API."""
