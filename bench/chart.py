"""tufa's leads as an SVG. Its colours read on a light page and on a dark one."""

import math
from html import escape

from .engines import ENGINES
from .speed import Row

WIDTH, ROW_HEIGHT, TOP, BOTTOM = 720, 24, 36, 28
LEFT, RIGHT = 150, 500  # of the bars; names lie before, and figures after
INK, WIN, LOSS = "#7d8590", "#2f81f7", "#e8590c"


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(start: tuple[float, float], end: tuple[float, float], style: str) -> str:
    return f'<path d="M{start[0]:.1f} {start[1]:.0f}L{end[0]:.1f} {end[1]:.0f}" {style}/>'


def svg(rows: list[Row]) -> str:
    """Bars grow from 1x on a logarithmic axis, so a loss is as long as the same win."""
    powers = [math.log2(lead) for row in rows for lead in row.leads]
    low, high = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers)))
    floor = TOP + ROW_HEIGHT * len(rows)

    def x(lead: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(lead) - low) / (high - low)

    title = f"tufa's lead over the fastest peer (threads: {rows[0].threads}); lines span the rounds"
    parts = [_text(WIDTH / 2, 18, title, "middle")]
    for tick in (2.0**power for power in range(low, high + 1)):
        style = f'stroke="{INK}" opacity="{1 if tick == 1 else 0.3}"'
        parts.append(_line((x(tick), TOP), (x(tick), floor), style))
        parts.append(_text(x(tick), floor + 18, f"{tick:g}x", "middle"))
    for index, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * (index + 0.5)
        bar = f'stroke="{WIN if row.lead >= 1 else LOSS}" stroke-width="14"'
        parts += [
            _text(LEFT - 12, y + 4, row.model, "end"),
            _line((x(1), y), (x(row.lead), y), bar),
            _line(
                (x(min(row.leads)), y), (x(max(row.leads)), y), f'stroke="{INK}" stroke-width="2"'
            ),
            _text(RIGHT + 12, y + 4, f"{row.lead:.2f}x {ENGINES[row.rival or ''].title}"),
        ]
    size = f'width="{WIDTH}" height="{floor + BOTTOM}" viewBox="0 0 {WIDTH} {floor + BOTTOM}"'
    font = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )
