"""What a person can do to the ledger, by command, API or console. Each action passes the `gate`."""
