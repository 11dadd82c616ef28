import sys

import typer

from app.cli.output import Json, print_json

commands = typer.Typer()


@commands.command()
def audit(json: Json = False) -> None:
    """Check the ledger's invariants. Exits 1 if one is broken."""
    from app.ledger.audit import audit

    findings = audit()
    broken = sum(1 for finding in findings if finding.broken)
    if json:
        print_json({"ok": not broken, "checks": [finding._asdict() for finding in findings]})
    else:
        for invariant, count, examples in findings:
            print(f"BROKEN  {invariant}: {count}, such as {', '.join(examples)}" if count else f"ok      {invariant}")
    if broken:
        sys.exit(f"Invariants broken: {broken} of {len(findings)}.")
