r"""TeX's conditionals. A branch that is known not to be typeset is hidden; of any other conditional, both are read."""

import re

from derive.documents.marks import Mark

# Those that `\fi` ends. LaTeX's own tests, such as `\ifthenelse`, take their branches in braces.
_IF = re.compile(r"\\if(?!f\b|[A-Za-z]{4,}+\{)[A-Za-z]*+")
_IN_A_BRANCH = re.compile(rf"(?P<opens>{_IF.pattern})|\\(?:fi|else)\b|\\newif\s*\\|\\.|%.*")
_SETTING = re.compile(r"\\([A-Za-z]+)(true|false)\b")


class Conditionals:
    """Of one file. `switches` has the conditionals whose value is known, and is shared by the files of a document."""

    def __init__(self, text: str, switches: dict[str, bool]) -> None:
        self._text = text
        self._switches = switches
        self._open: list[bool] = []  # whether each is known to be in the branch that is typeset
        self._declared_up_to = 0

    def declare(self, switch: str, end: int) -> None:
        self._switches[switch] = False
        self._declared_up_to = end

    def forget_those_set_in(self, definition: str) -> None:
        for name, _ in _SETTING.findall(definition):
            self._switches.pop(rf"\if{name}", None)

    def follow(self, command: re.Match[str]) -> list[Mark]:
        name, (start, end) = command[0], command.span()
        if (setting := _SETTING.fullmatch(name)) and rf"\if{setting[1]}" in self._switches:
            self._switches[rf"\if{setting[1]}"] = setting[2] == "true"
            if not self._is_surely_reached(start):
                self.forget_those_set_in(name)
        elif self._switches.get(name) is False:
            end = self._end_of_branch(end)
            self._open += [True] * self._text.endswith(r"\else", 0, end)
            return [Mark("hidden", start, end)]
        elif name == r"\else" and self._open[-1:] == [True]:
            self._open.pop()
            return [Mark("hidden", start, self._end_of_branch(end))]
        elif name == r"\fi":
            del self._open[-1:]
        elif name in self._switches or _IF.match(self._text, start):
            self._open.append(name in self._switches)
        return []

    def _is_surely_reached(self, start: int) -> bool:
        """One that does not start its line may be in an argument, such as that of a package's option."""
        return self._open[-1:] != [False] and (start == self._declared_up_to or self._text[start - 1] == "\n")

    def _end_of_branch(self, position: int) -> int:
        depth = 1
        for found in _IN_A_BRANCH.finditer(self._text, position):
            depth += bool(found["opens"]) - (found[0] == r"\fi")
            if depth == 0 or (depth == 1 and found[0] == r"\else"):
                return found.end()
        return len(self._text)
