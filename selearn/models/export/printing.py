"""Trees and rules as text and as Graphviz. Nothing here recurses, so any depth prints."""

from collections.abc import Iterator

from selearn.data.text import printable
from selearn.models.conditions import describe
from selearn.models.grammar import ALWAYS, SET_OPERATORS, Condition, quoted
from selearn.models.number_text import fraction_text
from selearn.models.rules import RuleSet
from selearn.models.tree import Tree

_DEEPEST_INDENT = 40  # below this a line gives its depth as a number, or text would grow as depth squared
_LABEL_WIDTH = 36  # characters in a line of a drawn set


def tree_text(tree: Tree) -> str:
    """One line a branch; a leaf ends with its class, and its right and total training rows."""
    conditions = [ALWAYS, *(condition.spelled(brief=True) for condition in _branches(tree))]
    first_child, n_children = tree.nodes["first_child"].tolist(), tree.nodes["n_children"].tolist()
    lines, pending = [], [(0, -1)]
    while pending:
        node, depth = pending.pop()
        indent = "|   " * min(depth, _DEEPEST_INDENT) + (f"({depth}) " if depth > _DEEPEST_INDENT else "")
        if not n_children[node]:
            lines.append(f"{indent}{conditions[node]} -> {_outcome(tree, node)}")
        elif node > 0:
            lines.append(indent + conditions[node])
        pending += [(first_child[node] + i, depth + 1) for i in reversed(range(n_children[node]))]
    return "\n".join(map(printable, lines))


def _branches(tree: Tree) -> Iterator[Condition]:
    return (
        describe(tree.schema, column, operator, value, tree.sets)
        for column, operator, value in tree.branch_conditions().tolist()
    )


def tree_dot(tree: Tree) -> str:
    lines = []
    for node, (column, n_children) in enumerate(tree.nodes[["column", "n_children"]].tolist()):
        lines.append(
            _node(node, tree.schema.names[column] if n_children else _outcome(tree, node), not n_children)
        )
    for node, condition in enumerate(_branches(tree), 1):
        lines.append(_edge(tree.nodes["parent"][node], node, _drawn(condition, condition.spelled_test(True))))
    return _graph(lines)


def rules_dot(rules: RuleSet) -> str:
    """The rules as one tree, in which those that start with the same conditions share a path."""
    root = ["all rows", *([rules.base_text] if rules.is_additive else [])]
    lines, nodes = [_node(0, root, False)], dict[tuple[int, Condition], int]()
    for number, rule in enumerate(rules):
        at = 0
        for condition in rule.conditions:
            if (at, condition) not in nodes:
                new = nodes[at, condition] = len(nodes) + 1
                lines += [_node(new, _drawn(condition, condition.spelled(brief=True)), False), _edge(at, new)]
            at = nodes[at, condition]
        lines += [_node(f"rule{number}", rules.outcome_text(number), True), _edge(at, f"rule{number}")]
    return _graph(["rankdir=LR", *lines])


def _outcome(tree: Tree, node: int) -> str:
    label, counts = tree.nodes["label"][node], tree.counts[node]
    return f"{quoted(tree.schema.classes[label])} ({fraction_text(counts[label], counts.sum())})"


def _drawn(condition: Condition, text: str) -> list[str]:
    """A set takes several lines, so that it does not stretch the drawing."""
    if condition.operator not in SET_OPERATORS:
        return [text]
    first, *values = text.split(", ")
    lines = [first]
    for value in values:
        if len(lines[-1]) + len(value) < _LABEL_WIDTH:
            lines[-1] += f", {value}"
        else:
            lines[-1:] = f"{lines[-1]},", value
    return lines


def _label(text: str | list[str]) -> str:
    """One line or several. Graphviz reads backslashes and HTML entities even inside quotes."""
    lines = map(printable, [text] if isinstance(text, str) else text)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def _node(name: object, text: str | list[str], is_leaf: bool) -> str:
    return f"{name} [label={_label(text)}{', style=rounded' if is_leaf else ''}]"


def _edge(tail: object, head: object, text: str | list[str] = "") -> str:
    return f"{tail} -> {head}" + (f" [label={_label(text)}]" if text else "")


def _graph(lines: list[str]) -> str:
    return "digraph {\n  node [shape=box];\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
