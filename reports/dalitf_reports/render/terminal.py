"""Tables for a terminal or a log."""

import io
from collections.abc import Collection, Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dalitf_reports.text import printable

_UNLIMITED_WIDTH = 100_000


def table_lines(
    rows: Iterable[Sequence[object]], *, right_aligned: Collection[int] = ()
) -> list[str]:
    """One line for each row, with its cells in columns. No cell is wrapped or cut."""
    texts = [[Text(printable(str(cell)).replace("\n", " ")) for cell in row] for row in rows]
    columns = (
        Column(justify="right" if number in right_aligned else "left")
        for number in range(max(map(len, texts), default=0))
    )
    table = Table.grid(*columns, padding=(0, 2))
    for row in texts:
        table.add_row(*row)
    output = io.StringIO()
    Console(file=output, width=_UNLIMITED_WIDTH, force_terminal=False).print(table)
    return [line.rstrip() for line in output.getvalue().splitlines()]
