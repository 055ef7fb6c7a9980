"""One line in, its answer out. Whatever goes wrong with a line, the scope stays as it was."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from derive.calculus.derivation import Derivation
from derive.calculus.gradient import gradient
from derive.checking.result import Question, Result
from derive.checking.session import Session
from derive.errors import DeriveError, LimitError
from derive.repl import documents
from derive.repl.help import ALIASES, COMMANDS, LIBRARIES, help_text
from derive.repl.lines import is_command
from derive.repl.pad import Pad, State
from derive.repl.screen import Screen
from derive.repl.statements import UnreadError, as_latex, enter, pointing_at
from derive.repl.values import evaluate_line
from derive.reporting.derivations import answer

FAILED, UNUSABLE = 1, 2
# After a word, these show it to be a name in a formula.
_GOES_ON_AS_A_FORMULA = re.compile(r"[-+*/^_]\s|[=<>:]|\\?in\s")


class Interpreter:
    def __init__(self, colour: bool = False, as_latex: bool = False, strict: bool = False) -> None:
        self.pad = Pad()
        self.screen = Screen(colour, as_latex)
        self.strict = strict
        self.status = 0  # as `derive check` would exit
        self.is_finished = False

    def run(self, text: str) -> None:
        name, force, argument = self._command(text) or ("", False, text)
        try:
            if not name:
                self._judge(enter(self.pad, self.screen, text))
            elif name not in COMMANDS:
                close = get_close_matches(name, COMMANDS, n=1)
                advice = f"did you mean :{close[0]}?" if close else ":help lists the commands"
                raise DeriveError(f"there is no command :{name[:40]}; {advice}")
            elif argument and not COMMANDS[name][0] and name != "help":
                raise DeriveError(f":{name} takes nothing after it")
            else:
                _HANDLERS[name](self, argument, force)
        except UnreadError as error:
            self.screen.error(error, "unchecked")
            self.status = max(self.status, FAILED * self.strict)
        except DeriveError as error:
            self.fail(error, FAILED if name in ("", "check", "assume") else UNUSABLE)
        except (RecursionError, MemoryError):
            self.fail(LimitError("this is too large or too deeply nested; give some of its parts names"), FAILED)
        except BrokenPipeError:
            raise
        except OSError as error:
            self.fail(DeriveError(f"{error.filename or argument}: {error.strerror or error}"), UNUSABLE)
        except Exception as error:  # the work so far is worth more than a traceback
            self.fail(DeriveError(f"this is a bug in derive: {type(error).__name__}: {error}"), UNUSABLE)

    def _command(self, text: str) -> tuple[str, bool, str] | None:
        """The colon may be left out, unless the word is a name."""
        word, force, argument = _split_command(text)
        name = ALIASES.get(word, word)
        if is_command(text):
            return name or "help", force, argument
        is_word = name in COMMANDS and (len(word) > 1 or text.strip() == "?")
        if is_word and word not in self.pad.state.session.scope.words and not _GOES_ON_AS_A_FORMULA.match(argument):
            return name, force, argument
        return None

    def fail(self, error: DeriveError, status: int) -> None:
        self.screen.error(error)
        self.status = max(self.status, status)

    def _judge(self, results: Iterable[Result]) -> None:
        if any(result.fails(self.strict) for result in results):
            self.status = max(self.status, FAILED)

    def _last(self) -> tuple[Question, Derivation]:
        question, derivation = self.pad.state.question, self.pad.state.derivation
        if question is None:
            raise DeriveError("nothing has been derived yet; type an expression, or a hole such as grad_w J = ?")
        if derivation is None:
            derivation = answer(question)
            self.pad.remember(derivation)
        return question, derivation

    def _scope(self, argument: str, force: bool) -> None:
        statements = self.pad.state.session.scope.describe()
        self.screen.say("\n".join(map(self.screen.maths, statements)) or "the scope is empty")

    def _undo(self, argument: str, force: bool) -> None:
        self.screen.say(f"undone: {' '.join(self.pad.undo().split())}")

    def _reset(self, argument: str, force: bool) -> None:
        self.pad.advance(State(Session(), cause=":reset"))
        self.screen.say("the scope is empty; :undo brings it back")

    def _check(self, argument: str, force: bool) -> None:
        if not argument:
            raise DeriveError("say what to check, as in :check A B = B A")
        self._judge(enter(self.pad, self.screen, argument, "claim"))

    def _assume(self, argument: str, force: bool) -> None:
        if not argument:
            raise DeriveError("say what to assume, as in :assume A B = B A")
        self._judge(enter(self.pad, self.screen, argument, "assume"))

    def _steps(self, argument: str, force: bool) -> None:
        self.screen.derivation(*self._last(), unasked=False)

    def _latex(self, argument: str, force: bool) -> None:
        if argument in ("on", "off"):
            self.screen.as_latex = argument == "on"
            self.screen.say(f"mathematics is now shown as {'LaTeX' if self.screen.as_latex else 'Unicode'}")
        elif argument:
            before, self.screen.as_latex = self.screen.as_latex, True
            try:
                self._judge(enter(self.pad, self.screen, argument))
            finally:
                self.screen.as_latex = before
        elif self.pad.state.formula:
            self.screen.say(self.pad.state.formula)
        else:
            raise DeriveError("nothing has been shown yet; :latex on shows all that follows as LaTeX")

    def _eval(self, argument: str, force: bool) -> None:
        self.screen.say(evaluate_line(argument, self.pad.state))

    def _code(self, argument: str, force: bool) -> None:
        from derive.render.code.function import gradient_code

        first, _, rest = argument.replace("pytorch", "torch").partition(" ")
        library, expression = (first, rest) if first in LIBRARIES else (LIBRARIES[0], argument)
        if expression.strip():
            line = as_latex(expression, self.pad.state)
            with pointing_at(line):
                posed = self.pad.state.session.scope.copy().pose(line.latex)
            term, context = posed.terms[0], posed.context
        else:
            question, _ = self._last()
            term, context = question.term, question.context
        derivative = next((node for node in term.walk() if node.op == "diff"), None)
        if derivative is None:
            raise DeriveError("code is printed for a derivative, as in :code numpy grad_w J, or :code torch grad_w J")
        self.screen.say(gradient_code(gradient(derivative.args[0], derivative.args[1], context), library).rstrip())

    def _quit(self, argument: str, force: bool) -> None:
        self.is_finished = True


def _split_command(text: str) -> tuple[str, bool, str]:
    word, argument = (*text.strip().removeprefix(":").split(None, 1), "", "")[:2]
    return word.removesuffix("!").removesuffix("()"), word.endswith("!"), argument


_HANDLERS: dict[str, Callable[[Interpreter, str, bool], None]] = {
    "help": lambda self, argument, force: self.screen.say(help_text(argument)),
    "scope": Interpreter._scope,
    "undo": Interpreter._undo,
    "reset": Interpreter._reset,
    "check": Interpreter._check,
    "assume": Interpreter._assume,
    "steps": Interpreter._steps,
    "latex": Interpreter._latex,
    "eval": Interpreter._eval,
    "code": Interpreter._code,
    "load": lambda self, argument, force: self._judge(documents.load(self.pad, self.screen, argument)),
    "save": lambda self, argument, force: documents.save(self.pad, self.screen, argument, force),
    "pdf": lambda self, argument, force: documents.typeset(self.pad, self.screen, argument, force),
    "quit": Interpreter._quit,
}
