"""What a whole call from Python costs, from an array to an array, where the model is tiny."""

from dataclasses import dataclass

from .cases import Case
from .engines import ENGINES
from .race import Entrant, Track, ratios
from .table import figure, print_head, print_row, spread

MODEL = "MLP"
CALLS = {
    "tufa-arrays": "tufa's model(x=x)",
    "litert-arrays": "LiteRT's set_tensor, invoke and get_tensor",
    "litert": "LiteRT's invoke alone, with no arrays",
}


@dataclass
class Row:
    call: str
    microseconds: float
    leads: list[float]  # its time over tufa's, each round


def report(track: Track, case: Case, rounds: int) -> list[Row]:
    entrants = [Entrant(name, 1, case, ENGINES[name].files(case)[0]) for name in CALLS]
    track.race_all(entrants, rounds)
    print_head(f"A call to the {MODEL} from Python.", ["Call", "Microseconds", "tufa's lead"])
    rows = [Row(CALLS[e.engine], 1000 * e.median, ratios(e, entrants[0])) for e in entrants]
    for row in rows:
        print_row([row.call, figure(row.microseconds), spread(row.leads) * (row is not rows[0])])
    return rows
