"""Rymon's Figure 1, drawn from a real search: an SE-tree with its Views, and its primary tree in bold."""

import argparse
from io import BytesIO
from itertools import count
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from selearn import ID3Classifier, SETreeClassifier
from selearn.report.plot_files import shows_drawing

ROWS = ["0000-", "0011-", "0101+", "0110-", "1001+", "1010-", "1100+", "1111+", "1011+", "0100-"]
STYLES = {
    "expanded": {"facecolor": "white"},
    "kernel rule": {"facecolor": "#a6d3f0"},
    "dead end": {"facecolor": "#eeeeee", "edgecolor": "#999999"},
    "primary tree only; kernel rules subsume its leaves": {"facecolor": "white", "linestyle": "--"},
}
Route = tuple[str, ...]  # the conditions from the root down


def primary_routes(tree: ID3Classifier) -> dict[Route, str]:
    """The route to each node, with a leaf's class."""
    routes: dict[Route, str] = {}
    route: Route = ()
    for line in tree.export_text().splitlines():
        condition, _, outcome = line.lstrip("| ").partition(" -> ")
        route = (*route[: line.count("|")], condition)
        routes[route] = outcome[:1]
    return routes


def draw() -> Figure:
    table = pd.DataFrame(map(list, ROWS), columns=[*"ABCD", "class"])
    X, y = table.drop(columns="class"), table["class"]
    model = SETreeClassifier(policy="cardinality", max_nodes=None, warm_start=True).fit(X, y)
    nodes = {tuple(map(str, node.conditions)): node for node in model.explored_nodes()}
    primary = primary_routes(ID3Classifier().fit(X, y))

    figure = Figure(figsize=(12, 4.6), layout="constrained")
    axes = figure.add_subplot(title="An SE-tree over four binary attributes, from ten rows")
    axes.set_axis_off()
    places = count()

    def rank(route: Route) -> tuple[int, str]:
        return -len(nodes[route].view) if route in nodes else 0, route[-1]

    def place(route: Route) -> float:
        children = [other for other in nodes | primary if other and other[:-1] == route]
        children.sort(key=lambda child: (child not in primary, rank(child)))
        xs = [place(child) for child in children]
        x = (xs[0] + xs[-1]) / 2 if xs else next(places)
        for child, child_x in zip(children, xs, strict=True):
            ends = [-len(route) - 0.07, -len(child) + (0.15 if child in nodes else 0.07)]
            axes.plot([x, child_x], ends, "k", linewidth=3.2 if child in primary else 0.7)
        if route not in nodes:
            style, detail = [*STYLES][-1], primary[route] and f"\nclass {primary[route]}"
        elif nodes[route].state == "rule":
            style, detail = "kernel rule", f"\nclass {nodes[route].prediction}"
        else:
            style, detail = nodes[route].state, f"\nView {' '.join(nodes[route].view) or '∅'}"
        text = (route[-1] if route else "root") + detail
        axes.text(x, -len(route), text, ha="center", va="center", bbox=STYLES[style] | {"pad": 2.5}, size=8)
        return x

    place(())
    boxes = [Patch(label=name, **{"edgecolor": "black"} | style) for name, style in STYLES.items()]
    bold = Line2D([], [], color="black", linewidth=3.2, label="primary decision tree")
    figure.legend(handles=[bold, *boxes], loc="outside lower center", ncols=5, frameon=False)
    axes.margins(0.025, 0.08)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    figure = draw()
    for suffix, options in {"png": {"dpi": 150}, "pdf": {"metadata": {"CreationDate": None}}}.items():
        path, drawn = out / f"figure1.{suffix}", BytesIO()
        figure.savefig(drawn, format=suffix, **options)
        if not shows_drawing(path, drawn.getvalue()):
            path.write_bytes(drawn.getvalue())
