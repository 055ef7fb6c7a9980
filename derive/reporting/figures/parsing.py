"""From the text of a hint to its `Script`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast, get_args

from derive.errors import DeriveError, LimitError
from derive.meaning.names import lone_name
from derive.meaning.scope import Scope
from derive.meaning.trees import steps
from derive.reporting.figures.earlier import Earlier, updates_in
from derive.reporting.figures.script import (
    AxisSettings,
    Clause,
    Expression,
    Given,
    Iterated,
    Layer,
    Listed,
    Relation,
    Script,
    Section,
    Shape,
    Swept,
)
from derive.reporting.figures.tokens import Line, Token, lines
from derive.syntax.tree import Node

MAX_CHARACTERS = 10_000
MAX_RANGE_STEPS = 2_000
MAX_RULE_STEPS = 50_000
CLAUSE_WORDS = ("with", "for", "repeat", "after")
PLOT_SHAPES = tuple(shape for shape in get_args(Shape) if shape != "column")
ORDERINGS = ("<", ">", "=", r"\le", r"\ge")
DEFAULT_PATIENCE = 1000  # steps, for an `until` with no count


def parse_hint(text: str, scope: Scope, earlier: Earlier) -> Script:
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a hint may have {MAX_CHARACTERS:,} characters; define its formulas in the document")
    return _Parser(scope, earlier).script(text)


class _Parser:
    def __init__(self, scope: Scope, earlier: Earlier) -> None:
        self.scope = scope
        self.earlier = earlier
        self.sections = [Section()]
        self.settings: dict[str, Any] = {}

    def script(self, text: str) -> Script:
        first, *rest = lines(text.strip())
        kind = first.word("plot", "table")
        if not kind:
            raise DeriveError('a hint for an exhibit starts with "plot" or "table"')
        for line in filter(None, (first, *rest)):
            self._line(line, kind)
        common, *panels = self.sections
        if not common.layers and not (panels and all(panel.layers for panel in panels)):
            example = "plot $x^2$ for $x$ from 0 to 1" if kind == "plot" else "table $x^2$ for $x = 1, 2, 3$"
            raise DeriveError(f'{"a panel" if panels else "this hint"} has nothing to show; try "{example}"')
        return Script("plot" if kind == "plot" else "table", common, tuple(panels), **self.settings)

    def _line(self, line: Line, kind: str) -> None:
        shapes = PLOT_SHAPES if kind == "plot" else ("column",)
        readers: dict[str, Callable[[Line], None]] = {"seed": self._seed, "as": self._as_before}
        if kind == "plot":
            readers |= {"panel": self._panel, "panels": self._panels_by}
            readers |= {"x": lambda line: self._axis(line, "x"), "y": lambda line: self._axis(line, "y")}
        section = self.sections[-1]
        if line.at("caption"):
            self.settings["caption"] = line.take("caption", "").text
        elif shape := shapes[0] if line.at("formula") else line.word(*shapes):
            self._change(layers=(*section.layers, self._layer(cast(Shape, shape), line)))
        elif word := line.word(*readers):
            readers[word](line)
            if line:
                raise line.unexpected(["a line break"])
        elif clauses := self._clauses(line):
            self._change(clauses=(*section.clauses, *clauses))
            if line:
                raise line.unexpected(CLAUSE_WORDS)
        else:
            raise line.unexpected((*shapes, *CLAUSE_WORDS, *readers, "caption"))

    def _change(self, **fields: Any) -> None:
        self.sections[-1] = replace(self.sections[-1], **fields)

    def _seed(self, line: Line) -> None:
        self.settings["seed"] = line.count("seed 1", 0, 10**9)

    def _as_before(self, line: Line) -> None:
        line.need_word("before", "as before")
        self.settings["continues"] = True

    def _panel(self, line: Line) -> None:
        self.sections.append(Section(line.take("text", 'panel "Ridge"').text if line else ""))

    def _panels_by(self, line: Line) -> None:
        line.need_word("by", "panels by $p$")
        self.settings["panel_name"] = self._name(self._expression(line, "panels by $p$"))

    def _axis(self, line: Line, which: str) -> None:
        example = f'{which} axis "weight" log from 0.1 to 10'
        line.need_word("axis", example)
        axis = AxisSettings()
        while line:
            if line.at("text"):
                axis = replace(axis, label=line.take("text", example).text)
            elif line.word("log"):
                axis = replace(axis, log=True)
            elif line.word("from"):
                axis = replace(axis, limits=self._range(line, example))
            else:
                raise line.unexpected(("a label in quotes", "log", "from"))
        self._change(**{which: axis})

    def _layer(self, shape: Shape, line: Line) -> Layer:
        line.word("of")
        layer = Layer(shape, self._expressions(line.several("formula", f"{shape} $x^2$")))
        options = {"curve": ["against"], "points": ["against"], "levels": ["at"], "column": ["to"]}.get(shape, [])
        while line:
            line.skip_comma()
            match line.word("as", *options):
                case "as":
                    layer = replace(layer, names=tuple(name.text for name in line.several("text", 'as "loss"')))
                    if shape == "path" and len(layer.names) == 1:
                        layer = replace(layer, names=layer.names * len(layer.expressions))
                    if len(layer.names) != len(layer.expressions):
                        raise DeriveError(f'"as" needs one name for each formula of its line: {len(layer.expressions)}')
                case "against":
                    layer = replace(layer, against=self._expression(line, "against $x$"))
                case "at":
                    layer = replace(layer, heights=self._expressions(line.several("number or formula", "at 1, 2")))
                case "to":
                    layer = replace(layer, decimals=line.count("to 2 decimals", 0, 12))
                    line.word("decimal", "decimals")
                case _ if clauses := self._clauses(line):
                    layer = replace(layer, clauses=(*layer.clauses, *clauses))
                case _ if line:
                    raise line.unexpected((*CLAUSE_WORDS, "as", *options))
        return layer

    def _clauses(self, line: Line) -> list[Clause]:
        found: list[Clause] = []
        while word := line.word(*CLAUSE_WORDS):
            if word == "with":
                formulas = line.several("formula", "with $a = 1$")
                found += (self._given(relation) for one in formulas for relation in self._relations(one, "a = 1"))
            elif word == "for":
                found.append(self._for(line))
            else:
                found.append(self._iterated(line, word))
            line.skip_comma()
        return found

    def _given(self, relation: Relation) -> Given:
        self._name(relation.left)
        if relation.sign not in ("=", ":=", r"\sim"):
            raise DeriveError(rf'"with" takes values, as in $a = 1$ or $x \sim U(0, 1)$, not ${relation.left.source}$')
        return Given(relation)

    def _for(self, line: Line) -> Listed | Swept:
        example = "for $x$ from 0 to 1 in 20 steps"
        formula = line.take("formula", example)
        if line.word("from"):
            swept = Swept(self._name(self._expressions([formula])[0]), *self._range(line, example))
        else:
            listing, *others = self._relations(formula, "p = 1, 2")
            name, right = self._name(listing.left), listing.right
            form = right.node.text if listing.sign == r"\in" and right.node.kind == "group" else listing.sign
            values = tuple(map(right.part, _items(right.node if form == listing.sign else right.node.children[0])))
            if form in ("=", "{}") and not others:
                return Listed(name, values)
            if form != "[]" or len(values) != 2 or others:
                raise DeriveError(f'write "for $p = 1, 2$" or "{example}", not "for {formula}"')
            swept = Swept(name, values[0], values[1])
        if line.word("in"):
            swept = replace(swept, steps=line.count(example, 1, MAX_RANGE_STEPS), log=bool(line.word("log")))
            line.need_word("steps", example)
        return swept

    def _range(self, line: Line, example: str) -> tuple[Expression, Expression]:
        low = self._expression(line, example)
        line.need_word("to", example)
        return low, self._expression(line, example)

    def _iterated(self, line: Line, word: str) -> Iterated:
        example = rf"{word} $w \leftarrow w - \alpha \nabla_w J$ 20 times"
        rounds = tuple(map(self._round, line.several("formula or reference", example)))
        times = None
        if line.at("number"):
            times = line.count(example, 0, MAX_RULE_STEPS)
            line.need_word("times", example)
        iterated = Iterated(rounds, DEFAULT_PATIENCE if times is None else times, word == "repeat")
        while option := line.word("until", "counting"):
            if option == "counting":
                iterated = replace(iterated, counter=self._name(self._expression(line, "counting $k$")))
                continue
            until, *others = self._relations(line.take("formula", "until $|w| < 0.01$"), "|w| < 0.01")
            if others or until.sign not in ORDERINGS:
                raise DeriveError(f'"until" takes one comparison, as in $|w| < 0.01$, not ${until.left.source}$')
            iterated = replace(iterated, until=until)
        if times is None and not iterated.until:
            raise DeriveError(f'say how often, as in "{example}", or "until" what')
        return iterated

    def _round(self, token: Token) -> tuple[Relation, ...]:
        if token.kind == "reference":
            return self.earlier.labelled(token.text, self.scope)
        nodes = self._nodes(token.text)
        if nodes[0].kind != "chain":
            return self.earlier.latest_update(self._name(Expression(nodes[0], token.text)), self.scope)
        if found := updates_in(token.text, self.scope):
            return found
        raise DeriveError(rf"{token} is no update rule; write one like $w \leftarrow w - \alpha \nabla_w J$")

    def _nodes(self, latex: str) -> list[Node]:
        clauses = self.scope.parse(latex)
        problems = [clause.error.message for clause in clauses if clause.error]
        problems += [node.text for clause in clauses for node in clause.node.walk() if node.kind == "error"]
        if problems or not clauses:
            raise DeriveError(f"${latex[:80]}$ cannot be read: {problems[0] if problems else 'it is empty'}")
        return [clause.node for clause in clauses]

    def _relations(self, token: Token, example: str) -> list[Relation]:
        nodes = self._nodes(token.text)
        if any(node.kind != "chain" for node in nodes):
            raise DeriveError(f"a statement such as ${example}$ is expected in place of {token}")
        # In `a = b = 1`, each name gets the value at the end.
        return [
            Relation(
                Expression(left, token.text), sign, Expression(node.children[-1] if sign == "=" else right, token.text)
            )
            for node in nodes
            for left, sign, right in steps(node)
        ]

    def _expressions(self, tokens: list[Token]) -> tuple[Expression, ...]:
        found = tuple(
            Expression(item, token.text)
            for token in tokens
            for node in self._nodes(token.text)
            for item in _items(node)
        )
        if statement := next((one for one in found if one.node.kind == "chain"), None):
            raise DeriveError(f"an expression is expected, and ${statement.latex}$ is a statement; give one side of it")
        return found

    def _expression(self, line: Line, example: str) -> Expression:
        first, *others = self._expressions([line.take("number or formula", example)])
        if others:
            raise DeriveError(f'one value is expected in place of ${first.source}$, as in "{example}"')
        return first

    @staticmethod
    def _name(expression: Expression) -> Expression:
        if not lone_name(expression.node):
            raise DeriveError(f"a name is expected in place of ${expression.latex}$")
        return expression


def _items(node: Node) -> tuple[Node, ...]:
    return node.children if (node.kind, node.text) == ("list", ",") else (node,)
