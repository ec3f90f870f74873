"""Draw a Vega-Lite chart into a file or a notebook."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from wattcast.errors import BadInput, quoted
from wattcast.writing import write_file

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".html")


@dataclass(frozen=True)
class Chart:
    """A chart that a notebook shows."""

    spec: dict[str, Any] = field(repr=False)  # Vega-Lite

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as .png, .svg, .pdf or .html."""
        save_plot(self.spec, Path(path))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"image/svg+xml": _drawn(self.spec, ".svg").decode()}  # which needs no script and no network


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        cure = f"End the name in {', '.join(PLOT_SUFFIXES)}."
        raise BadInput("plot", f"Cannot draw into {quoted(path.name)}. {cure}")


def save_plot(chart: dict[str, Any], path: Path, signed: bool = False) -> None:
    check_plot_path(path)
    write_file(path, _drawn(chart, path.suffix.lower()), signed)


def _drawn(chart: dict[str, Any], suffix: str) -> bytes:
    import vl_convert  # holds a JavaScript engine, which is slow to load

    match suffix:
        case ".png":
            return vl_convert.vegalite_to_png(chart, scale=2)
        case ".pdf":
            return vl_convert.vegalite_to_pdf(chart)
        case ".svg":
            return vl_convert.vegalite_to_svg(chart).encode()
        case _:
            return vl_convert.vegalite_to_html(chart, bundle=True).encode()
