"""What the displays share."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from hetens._utils.types import Params

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.lines import Line2D
else:
    Axes = object  # for annotations, which must not import Matplotlib

# Matplotlib would read a user's "$x$" as a formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
GUIDE_LINE: dict[str, Any] = {"color": "0.6", "linewidth": 0.9, "linestyle": ":", "zorder": 1}

_OURS = "hetens"  # Labels the axes of a figure that we made, and so may resize.
_DASHES = ("-", "--", "-.", ":")
_N_COLOURS = 10


class Display:
    """A figure's data. ``plot`` draws it, and sets ``ax_`` and ``figure_``."""

    def _open(self, ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=size, layout="constrained")
            ax.set_label(_OURS)
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def add_line(ax: Axes, x: ArrayLike, y: ArrayLike, style: Params, **defaults: Any) -> "Line2D":
    """Draw a line, with other dashes each time that the colours come round again."""
    dashes = _DASHES[len(_named_lines(ax)) // _N_COLOURS % len(_DASHES)]
    (line,) = ax.plot(x, y, color=style.get("color"), linestyle=dashes, **defaults)
    line.set(**style)
    return line


def add_legend(ax: Axes, loc: str, max_inside: int = 6) -> None:
    """List the named lines, those of earlier displays too. A long list goes beside the axes."""
    from matplotlib import rcParams

    lines = _named_lines(ax)
    if not lines:
        return
    is_long = len(lines) > max_inside
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    place: Params = beside | {"ncols": 1 + len(lines) // 24} if is_long else {"loc": loc}
    legend = ax.legend(lines, [""] * len(lines), fontsize="small", **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **AS_TEXT)
    if is_long and ax.get_label() == _OURS and (figure := ax.get_figure(root=True)):
        extra = legend.get_window_extent().width / figure.dpi
        figure.set_figwidth(max(figure.get_figwidth(), rcParams["figure.figsize"][0] + extra))


def as_percent(axis: "Axis") -> None:
    from matplotlib.ticker import PercentFormatter

    axis.set_major_formatter(PercentFormatter(1))


def _named_lines(ax: Axes) -> list["Line2D"]:
    # Matplotlib's own search would skip any name that starts with an underscore.
    return [n for n in ax.lines if not str(n.get_label()).startswith(("_child", "_nolegend_"))]
