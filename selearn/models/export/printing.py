"""Trees and rules as text and as Graphviz. Nothing here recurses, so any depth prints."""

from selearn.data.text import printable
from selearn.models.condition_coding import describe
from selearn.models.grammar import ALWAYS, quoted
from selearn.models.rules import RuleSet
from selearn.models.tree import Tree

_DEEPEST_INDENT = 40  # below this a line gives its depth as a number, or text would grow as depth squared


def tree_text(tree: Tree) -> str:
    """One line a branch; a leaf ends with its class, and its right and total training rows."""
    conditions = [
        ALWAYS,
        *(str(describe(tree.schema, *branch)) for branch in tree.branch_conditions().tolist()),
    ]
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


def tree_dot(tree: Tree) -> str:
    lines = []
    for node, (column, n_children) in enumerate(tree.nodes[["column", "n_children"]].tolist()):
        lines.append(
            _node(node, tree.schema.names[column] if n_children else _outcome(tree, node), not n_children)
        )
    for node, branch in enumerate(tree.branch_conditions().tolist(), 1):
        lines.append(_edge(tree.nodes["parent"][node], node, describe(tree.schema, *branch).spelled_test()))
    return _graph(lines)


def rules_dot(rules: RuleSet) -> str:
    """The rules as one tree, in which those that start with the same conditions share a path."""
    lines, nodes = [_node(0, "all rows", False)], {(0, ""): 0}
    for number, rule in enumerate(rules):
        at = 0
        for text in map(str, rule.conditions):
            if (at, text) not in nodes:
                lines += [_node(len(nodes), text, False), _edge(at, len(nodes))]
            at = nodes.setdefault((at, text), len(nodes))
        outcome = f"{quoted(rule.prediction)} ({round(rule.confidence * rule.support)}/{rule.support})"
        weight = "" if rule.weight == 1 else f", weight {rule.weight:.3g}"
        lines += [_node(f"rule{number}", outcome + weight, True), _edge(at, f"rule{number}")]
    return _graph(["rankdir=LR", *lines])


def _outcome(tree: Tree, node: int) -> str:
    label, counts = tree.nodes["label"][node], tree.counts[node]
    return f"{quoted(tree.schema.classes[label])} ({counts[label]}/{counts.sum()})"


def _label(text: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _node(name: object, text: str, is_leaf: bool) -> str:
    return f"{name} [label={_label(text)}{', style=rounded' if is_leaf else ''}]"


def _edge(tail: object, head: object, text: str = "") -> str:
    return f"{tail} -> {head}" + (f" [label={_label(text)}]" if text else "")


def _graph(lines: list[str]) -> str:
    return "digraph {\n  node [shape=box];\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
