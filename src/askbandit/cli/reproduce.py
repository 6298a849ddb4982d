"""`askbandit reproduce`"""

from pathlib import Path
from textwrap import fill
from typing import Annotated

from typer import Argument, Option

import askbandit as ab
from askbandit.cli import options, terminal
from askbandit.model.wording import counted

_WIDTH = 100


def reproduce(
    study: Annotated[
        str, Argument(metavar="STUDY", help="what-to-ask, when-to-ask, exploration or voimix.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the figures, their data and the report.")
    ],
    quick: Annotated[
        bool, Option("--quick", help="A smaller study, which takes seconds and not minutes.")
    ] = False,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Run a paper's experiments again, and judge each of its claims by the data.

    \b
    Example:
      askbandit reproduce what-to-ask --out results --quick
    """
    with terminal.working("Reproducing") as progress:
        found = ab.reproduce(study, out, quick=quick, workers=workers, progress=progress)
    if as_json:
        return terminal.show_json(found.to_dict())
    _paragraph(found.setting)
    for claim in found.claims:
        terminal.show("")
        terminal.show(f"{claim.verdict.capitalize()}: {claim.claim} ({claim.place})", bold=True)
        _paragraph(f"Paper:    {claim.paper}", indent=2, hang=12)
        _paragraph(f"Measured: {claim.measured}", indent=2, hang=12)
    for addition in found.additions:
        terminal.show("")
        _paragraph(addition)
    written = f"Wrote {counted(len(found.files), 'file')}; the report is {found.files[-1]}"
    return terminal.show("", f"{found.summary} Method: {found.method}.", written)


def _paragraph(text: str, indent: int = 0, hang: int = 0) -> None:
    filled = fill(text, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * hang)
    terminal.show(*filled.splitlines())
